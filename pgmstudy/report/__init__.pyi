from .case_study import CaseStudy as CaseStudy
from .case_study import run_case_study as run_case_study
from .page import Report as Report
