from .errors import DataError as DataError
from .errors import ImpossibleEvidenceError as ImpossibleEvidenceError
from .errors import ModelError as ModelError
from .errors import PgmStudyError as PgmStudyError
from .errors import PgmStudyWarning as PgmStudyWarning
from .errors import TooLargeError as TooLargeError
from .estimate import Estimate as Estimate
