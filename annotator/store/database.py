"""Opening a study for use. Released scripts import `Database` from this path, so it stays here."""

from pathlib import Path

from annotator.model.errors import StudyError
from annotator.store.file.study_file import DAMAGED, MISREAD, StudyFile
from annotator.store.rescue import apply_rescues


class Database(StudyFile):
    """A study file that takes in any rescued edits when it opens, and tells damage from a bug."""

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        super().__init__(path, create=create)
        try:
            apply_rescues(self)
        except BaseException:
            self.close()
            raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            # Damage inside a row can trip up any code, and only a check tells it from a bug.
            if isinstance(error, MISREAD):
                # The checks need pydantic, which is slow to load.
                from annotator.store.integrity import faults_in

                if fault := next(faults_in(self), None):
                    raise StudyError(f"{self.path}: {fault}, so {DAMAGED}") from error
        finally:
            self.close()
