"""A database with so many frequent itemsets that a search of it ends only by an interrupt or a memory limit."""

import numpy as np

from rulealg import Database

INTRACTABLE_DATABASE = Database.from_onehot(np.random.default_rng(0).random((3000, 90)) < 0.8)
