from .case_study import CaseStudy as CaseStudy
from .page import Report as Report
