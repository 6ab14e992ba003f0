"""The execution context of a call: threads, memory, progress, interrupts, files and optional imports."""
