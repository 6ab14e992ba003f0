"""Convert the pickles that release 0.2.0 wrote to objects of this release. No other package of the library imports it.

A pickle refers to classes by module and name, and holds their private attributes. Neither is stable between releases.
`records` unpickles each rulealg object as an inert record, and the other modules convert each kind of record.
"""

from copy import deepcopy

from rulealg.errors import MissingExtra, UnreadableFile
from rulealg.migration import databases, models, patterns, values
from rulealg.migration.records import RecordUnpickler, UnsupportedObjectError
from rulealg.runtime.files import FilePath, as_path, create_file_error

__all__ = ["load_pickle"]

_CONVERTERS = values.CONVERTERS | patterns.CONVERTERS | databases.CONVERTERS | models.CONVERTERS


def load_pickle(path: FilePath) -> object:
    """Read a pickle that was written with rulealg 0.2.0.

    Like `pickle.load`, this runs whatever code the file refers to. Call it only on a file that you trust.

    Parameters
    ----------
    path : str or path-like
        A file that `pickle.dump` wrote.

    Returns
    -------
    object
        The pickled object, with the classes of this release. It may be a container, such as a dict or a scikit-learn
        pipeline, with rulealg objects inside.

    Raises
    ------
    UnreadableFile
        If the file is missing, is not such a pickle, holds an object that has no conversion, or refers to a module
        that cannot be imported.
    """
    file_path = as_path(path)
    try:
        with file_path.open("rb") as file:
            stored_object = RecordUnpickler(file, _CONVERTERS).load()
        return deepcopy(stored_object)  # the deep copy of a record is its converted object
    except MissingExtra, MemoryError:
        raise
    except (OSError, ImportError) as error:
        raise create_file_error(file_path, f"{getattr(error, 'strerror', None) or error}.") from error
    except UnsupportedObjectError as error:
        raise UnreadableFile(f"{file_path} cannot be read as a pickle of rulealg 0.2.0: {error}.") from error
    except AttributeError as error:
        raise UnreadableFile(
            f"{file_path} refers to a name that is not defined here: {error}.",
            hint="If it is your own function or class, call rulealg.migration.load_pickle in the script that defines "
            "it, and then save the result.",
        ) from error
    except Exception as error:
        raise UnreadableFile(
            f"{file_path} cannot be read as a pickle of rulealg 0.2.0: {error!r:.200}.",
            hint="If joblib wrote it, load it with rulealg 0.2.0 and write it again with pickle.dump.",
        ) from error
