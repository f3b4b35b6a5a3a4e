"""The page that a report links to, by heading. It must agree with docs/methods/."""

METHODS_PAGE = "methods.html"

COMPARISON = {
    "Use": "The learner with the best score on rows that it has not seen. Density is how well it describes whole rows, "
    "and prediction how well it gives the target from the other columns. Both are judged by log probability, which "
    "also counts how sure the model was. Discovery is judged by the wrong edges if the true graph is known. If not, it "
    "names the search for a sparse graph that fits best, which does not make its edges true. A yardstick is no "
    "graphical model, and never wins. The best compromise is the learner that gives up least on any goal.",
    "Lead": "How much more probability it gives than the next best does, to a typical held-out row or to its target.",
    "How sure": "The learners that are not called worse hold the truly best one in about 95% of data sets. They are "
    "compared row by row, so two can be told apart although their standard errors overlap. 'Practically ties' means "
    "that even the largest plausible gap is too small to matter, and 'may tie' that these rows cannot tell. With a "
    "test table, a verdict is about these fitted models. KL divergence and wrong edges are those of the models in "
    "hand, and their verdicts say whether the lead would hold on other samples.",
    "Fit": "For density, boosted trees try to tell held-out rows from rows that the model drew, and each column and "
    "pair is tested. The fit is imperfect if they differ by more than chance, and poor if the trees' AUC is also 0.65 "
    "or more. For prediction, guessing is always giving the commonest label or the mean; in time, repeating the "
    "last value is shown if it does better. A stable edge was found in every fold.",
    "Next": "Rows that may settle it are about as many as would show the gap to the nearest rival that matters to be "
    "real, or else negligible.",
    "In full": "See 'How a verdict is reached' in pgmstudy's manual: docs/methods/verdicts.md.",
}
DISCOVERY = {
    "Findings": "A cause stands even if some common causes went unmeasured. For 'cause or hidden cause' only the "
    "reverse is ruled out. A link whose direction needs an experiment fits any observations equally well both ways, "
    "and setting either end directs it. One that is perhaps indirect is surely related, but another path may carry "
    "that. The graph fails to explain a pair if the rows reject its independence.",
    "Assumptions": "The rows were not selected by their values, and there is no feedback. Bins, or else smooth curves "
    "and products of two variables, hide no link. Resampling cannot detect a failure of these.",
    "Edges": "Adjacency is the share of resamples that join a pair, and direction the share of those that point from "
    "source to target, a reversible edge counting half. An edge is believed from 80%, unless it is too weak for this "
    "many rows. Its sign and its strength, on the scale of a correlation, hold the variables in 'given' fixed: its "
    "child's other parents. No sign means that the states have no order, or the link no one slope.",
    "Drivers": "An effect is a difference in the target's mean or probability, with an interval that allows for the "
    "graph being learned. It is a range if equally good graphs disagree, and the role is then undecided. A consequence "
    "follows from the target, and a companion does not lead to it. Sizes allow for curves, and take gaps to depend "
    "only on what was recorded.",
    "In full": "See pgmstudy's manual: docs/methods/discovery.md and docs/methods/effects.md.",
}
