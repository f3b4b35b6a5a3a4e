from .field import ImageField as ImageField
from .files import read_image as read_image
from .scores import SegmentationScores as SegmentationScores
from .scores import segmentation_scores as segmentation_scores
from .segmenter import Segmenter as Segmenter
