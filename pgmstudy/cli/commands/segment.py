"""`pgmstudy segment`: learn to label pixels from images and masks, label new images, and complete scribbles."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pgmstudy.cli.console import progress_bar, say, show_table
from pgmstudy.cli.options import Jobs, OutFolder, Seed
from pgmstudy.cli.running import Overwrite, Resume, Scheduler, claim, long_run, spare_other_results
from pgmstudy.errors import PgmStudyError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)

_NEARLY_ALL = 0.8
_HARDLY_ANY = 0.1
_FEATURES = "Pretrained features: dinov2, or the hub name or folder of a DINOv2 model. Needs the extra 'pretrained'."
_CONTEXT = "What is seen beyond a superpixel: image, nearby or none.  [default: image, or nearby with --features]"

_Images = Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder of images, or one image.")]
_Unlabelled = Annotated[
    list[str] | None,
    typer.Option(help="A mask value that marks unlabelled pixels, as 255, black, 0,0,0 or none. Repeatable."),
]
_Names = Annotated[
    list[str] | None, typer.Option(metavar="VALUE=NAME", help="Name a class, as in 1=road or red=roof. Repeatable.")
]
_Features = Annotated[str | None, typer.Option(metavar="MODEL", help=_FEATURES)]
_Superpixels = Annotated[int, typer.Option(help="About how many superpixels to cut each image into.")]
_Resolution = Annotated[int, typer.Option(help="Analyse images with their longer side at most this.")]
_Uncertainty = Annotated[
    bool, typer.Option("--uncertainty", help="Also write maps of uncertainty, from black (sure) to white.")
]


@app.command()
def fit(
    command: typer.Context,
    images: _Images,
    masks: Annotated[Path, typer.Argument(metavar="MASKS", help="A folder of masks, each named after its image.")],
    out: Annotated[Path, typer.Option(help="File for the segmenter.")] = Path("segmenter.npz"),
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a segmenter that was fitted from other images or masks.")
    ] = False,
    unlabelled: _Unlabelled = None,
    name: _Names = None,
    features: _Features = None,
    superpixels: _Superpixels = 300,
    resolution: _Resolution = 320,
    context: Annotated[str | None, typer.Option(help=_CONTEXT)] = None,
    contrast: Annotated[bool, typer.Option(help="Let the penalty be weaker across strong contrast.")] = True,
    pair_table: Annotated[str, typer.Option(help="Costs of class pairs: metric, free or potts.")] = "metric",
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Learn a segmenter from images and their index or colour masks."""
    from pgmstudy.cli.checkpoints import fingerprint
    from pgmstudy.models.segmentation.fitted import require_replaceable, save_fitted, was_fitted_from
    from pgmstudy.models.segmentation.folders import fit_folders
    from pgmstudy.models.segmentation.segmenter import Segmenter, fitted_state

    require_replaceable(out)
    segmenter = Segmenter(
        features=features,
        superpixels=superpixels,
        resolution=resolution,
        context=context,
        contrast=contrast,
        pair_table=pair_table,
        seed=seed,
        n_jobs=jobs,
    )
    images, masks = _for_workers(images, scheduler), _for_workers(masks, scheduler)
    unfinished = out.with_name(f".{out.name}.unfinished")
    read = {"images": _pictures(images), "masks": _pictures(masks)}
    source = fingerprint(read)
    if out.exists() and not overwrite and not was_fitted_from(out, source):
        raise PgmStudyError(
            f"{out} holds a segmenter that is not known to come from these images and masks. Nothing was replaced. "
            "Choose another --out, or add --overwrite."
        )
    with long_run(command, unfinished, scheduler, resume, read), progress_bar("Learning") as progress:
        count, classes = fit_folders(segmenter, images, masks, unlabelled or [], name or [], progress)
        is_useless = "none" not in map(str.casefold, unlabelled or []) and _finds_only_a_background(classes)
        if not is_useless:
            save_fitted(replace(fitted_state(segmenter), source=source), out)
    with suppress(OSError):
        unfinished.rmdir()
    if is_useless:  # raised only now, since there is nothing to resume
        raise PgmStudyError(
            f"The segmenter finds almost nothing but one class, and was not saved. {_lopsided(classes, 'pixels')} "
            "If it is a class, add --unlabelled none."
        )
    show_table(classes, f"Learned from {count:,} images. The scores are out of fold.")
    say(f"Segmenter: {out}")
    losses = segmenter.edge_search_.groupby("penalty")["hamming_loss"].min()
    accuracy = (
        f"Pixel accuracy out of fold: {1 - losses[0]:.1%} from node potentials alone, "
        f"{1 - losses.min():.1%} with the penalty {segmenter.penalty_:g}."
    )
    say(f"{accuracy} {_lopsided(classes, 'pixels')}".rstrip())


@app.command()
def predict(
    command: typer.Context,
    segmenter: Annotated[Path, typer.Argument(metavar="SEGMENTER", help="The file that `segment fit` wrote.")],
    images: _Images,
    out: OutFolder = Path("segmented"),
    overwrite: Overwrite = False,
    truth: Annotated[Path | None, typer.Option(help="A folder of true masks to score against.")] = None,
    unlabelled: Annotated[
        list[str] | None, typer.Option(help="A value of the true masks not to score, besides those of fit. Repeatable.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Where the pretrained model of fit is now, if it has moved.")
    ] = None,
    uncertainty: _Uncertainty = False,
    penalty: Annotated[float | None, typer.Option(min=0, help="Replace the learned penalty; 0 is none.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Write a mask, of the same kind as the training masks, and a preview for each image."""
    from pgmstudy.models.segmentation.folders import Output, predict_folder
    from pgmstudy.models.segmentation.segmenter import Segmenter
    from pgmstudy.plot.segmentation import draw_name

    claim(command, out, ["classes.csv"])
    loaded = Segmenter.load(segmenter, features=features, n_jobs=jobs)
    spare_other_results(command, out, segmenter, *_pictures(images), scored_on=_pictures(truth) if truth else ())
    output = Output(out, uncertainty, penalty, draw_name)
    images, truth = _for_workers(images, scheduler), truth and _for_workers(truth, scheduler)
    read = {"segmenter": segmenter, "images": _pictures(images), "--truth": truth and _pictures(truth)}
    with long_run(command, out, scheduler, resume, read), progress_bar("Segmenting") as progress:
        count, scores = predict_folder(loaded, images, output, truth, unlabelled or [], progress)
    if scores is not None:
        show_table(scores.summary, f"Scores on {_images(len(scores.images))}, with 95% intervals")
        show_table(scores.classes, "By class")
    say(f"Masks and previews of {_images(count)}: {out}")
    if scores is not None and (warning := _lopsided(scores.classes.reset_index(), "pixels")):
        say(warning)


@app.command()
def complete(
    command: typer.Context,
    images: _Images,
    scribbles: Annotated[
        Path,
        typer.Argument(metavar="SCRIBBLES", help="A folder of scribbles, each named after its image, or one file."),
    ],
    out: OutFolder = Path("completed"),
    overwrite: Overwrite = False,
    unlabelled: _Unlabelled = None,
    name: _Names = None,
    features: _Features = None,
    superpixels: _Superpixels = 300,
    resolution: _Resolution = 320,
    uncertainty: _Uncertainty = False,
    penalty: Annotated[float, typer.Option(min=0, help="The cost of a boundary. More gives smoother regions.")] = 1.0,
    jobs: Jobs = None,
) -> None:
    """Label the rest of each image from your scribbles, which stay as you drew them.

    Use one colour for each class, on a transparent, black or white background.
    """
    from pgmstudy.models.segmentation.folders import Output, complete_folder
    from pgmstudy.models.segmentation.segmenter import Segmenter
    from pgmstudy.plot.segmentation import draw_name

    claim(command, out, ["classes.csv"])
    segmenter = Segmenter(features=features, superpixels=superpixels, resolution=resolution, n_jobs=jobs)
    spare_other_results(command, out, *_pictures(images))  # not the scribbles, which are drawn again and again
    output = Output(out, uncertainty, penalty, draw_name)
    with progress_bar("Completing") as progress:
        count, classes = complete_folder(segmenter, images, scribbles, output, unlabelled or [], name or [], progress)
    show_table(classes, "Pixels by class")
    say(f"Masks and previews of {_images(count)}: {out}")
    if warning := _lopsided(classes, "scribbled"):
        say(warning)


def _finds_only_a_background(classes: "pd.DataFrame") -> bool:
    """As a segmenter does that has learned from a canvas which was not recognised."""
    others = classes.drop(classes["pixels"].idxmax())
    found = (others["accuracy"] * others["pixels"]).sum() / others["pixels"].sum()
    return bool(found < _HARDLY_ANY and _lopsided(classes, "pixels"))


def _lopsided(classes: "pd.DataFrame", pixels: str) -> str:
    """A canvas taken for a class gives a fine accuracy, and masks of nothing else."""
    largest = classes.loc[classes[pixels].idxmax()]
    if (share := largest[pixels] / classes[pixels].sum()) < _NEARLY_ALL:
        return ""
    value = largest.get("mask_value", "VALUE")
    typed = {"#000000": "black", "#ffffff": "white"}.get(value, f"'{value}'" if str(value).startswith("#") else value)
    return (
        f"Beware: the class {largest['class']} alone holds {share:.1%} of the labelled pixels, so a mask of nothing "
        f"else is {share:.1%} right. If it is only the background that you drew on, add --unlabelled {typed}."
    )


def _images(count: int) -> str:
    return f"{count:,} image{'s' * (count != 1)}"


def _pictures(folder: Path) -> list[Path]:
    from pgmstudy.models.segmentation.files import picture_files

    with warnings.catch_warnings(action="ignore"):  # the run itself says what it passes over
        return picture_files(folder)


def _for_workers(path: Path, scheduler: str | None) -> Path:
    """A cluster's workers read the files themselves, from whatever folder they were started in."""
    return path.absolute() if scheduler else path
