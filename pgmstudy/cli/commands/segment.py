"""`pgmstudy segment`: learn to label pixels from folders of images and masks, and label new images."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pgmstudy.cli.console import progress_bar, say, show_table
from pgmstudy.cli.options import Jobs, OutFolder, Seed
from pgmstudy.cli.running import Resume, Scheduler, claim, long_run

_Images = Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder of images.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command()(fit)
    group.command()(predict)
    app.add_typer(group, name="segment", help="Label the pixels of images with a learned Markov random field.")


def fit(
    command: typer.Context,
    images: _Images,
    masks: Annotated[Path, typer.Argument(metavar="MASKS", help="A folder of masks, each named after its image.")],
    out: Annotated[Path, typer.Option(help="File for the segmenter.")] = Path("segmenter.npz"),
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(help="A mask value that marks unlabelled pixels, such as 255, black or 0,0,0. Repeatable."),
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="VALUE=NAME", help="Name a class, as in 1=road. Repeatable.")
    ] = None,
    superpixels: Annotated[int, typer.Option(help="About how many superpixels to cut each image into.")] = 300,
    resolution: Annotated[int, typer.Option(help="Analyse images with their longer side at most this.")] = 320,
    context: Annotated[str, typer.Option(help="What is seen beyond a superpixel: image, nearby or none.")] = "image",
    contrast: Annotated[bool, typer.Option(help="Let the penalty be weaker across strong contrast.")] = True,
    pair_table: Annotated[str, typer.Option(help="Costs of class pairs: metric, free or potts.")] = "metric",
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Learn a segmenter from images and their index or colour masks."""
    from pgmstudy.models.segmentation.fitted import require_replaceable
    from pgmstudy.models.segmentation.folders import class_table, fit_folders
    from pgmstudy.models.segmentation.segmenter import Segmenter

    require_replaceable(out)
    segmenter = Segmenter(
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
    with long_run(command, unfinished, scheduler, resume, read), progress_bar("Learning") as progress:
        count = fit_folders(segmenter, images, masks, unlabelled or [], name or [], progress)
        segmenter.save(out)
    with suppress(OSError):
        unfinished.rmdir()
    show_table(class_table(segmenter).drop(columns="preview_colour"), f"Learned from {count:,} images.")
    losses = segmenter.edge_search_.groupby("penalty")["hamming_loss"].min()
    say(
        f"Pixel accuracy out of fold: {1 - losses[0]:.1%} from node potentials alone, "
        f"{1 - losses.min():.1%} with the penalty {segmenter.penalty_:g}."
    )
    say(f"Segmenter: {out}")


def predict(
    command: typer.Context,
    segmenter: Annotated[Path, typer.Argument(metavar="SEGMENTER", help="The file that `segment fit` wrote.")],
    images: _Images,
    out: OutFolder = Path("segmented"),
    truth: Annotated[Path | None, typer.Option(help="A folder of true masks to score against.")] = None,
    uncertainty: Annotated[bool, typer.Option("--uncertainty", help="Also write maps of uncertainty.")] = False,
    penalty: Annotated[float | None, typer.Option(min=0, help="Replace the learned penalty; 0 is none.")] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Write a mask, of the same kind as the training masks, and a preview for each image."""
    from pgmstudy.models.segmentation.folders import predict_folder
    from pgmstudy.models.segmentation.segmenter import Segmenter

    claim(command, out, ["classes.csv"])
    loaded = Segmenter.load(segmenter, n_jobs=jobs)
    images, truth = _for_workers(images, scheduler), truth and _for_workers(truth, scheduler)
    read = {"segmenter": segmenter, "images": _pictures(images), "--truth": truth and _pictures(truth)}
    with long_run(command, out, scheduler, resume, read), progress_bar("Segmenting") as progress:
        count, scores = predict_folder(loaded, images, out, truth, uncertainty, penalty, progress)
    if scores is not None:
        show_table(scores.summary, f"Scores on {len(scores.images):,} images, with 95% intervals")
    say(f"Masks and previews of {count:,} image{'s' * (count != 1)}: {out}")


def _pictures(folder: Path) -> list[Path]:
    from pgmstudy.models.segmentation.files import picture_files

    with warnings.catch_warnings(action="ignore"):  # the run itself says what it passes over
        return picture_files(folder)


def _for_workers(path: Path, scheduler: str | None) -> Path:
    """A cluster's workers read the files themselves, from whatever folder they were started in."""
    return path.absolute() if scheduler else path
