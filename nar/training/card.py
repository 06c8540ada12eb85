"""The end of a run: evaluate the saved weights as they are served, and write their model card."""

from nar.data.examples import Example
from nar.data.problems import Problems
from nar.evaluation.report import evaluate, summary, write_report
from nar.files import write_text
from nar.training.run import Run

CARD = """---
library_name: nar
pipeline_tag: {tag}
---

# {name}

A one-pass {kind} made with nar. Run it with `nar {task} PICTURE --weights THIS_FOLDER_OR_HUB_ID`.

## Data and terms

Trained on {pictures:,} pictures. Before you share it, say here where they came from and on what terms.
{origin}
## Scores on the validation split

The split also chose the checkpoint, so new pictures will score a little lower.

{scores}
"""


def finish(run: Run, train: list[Example], validation: list[Example], device: str) -> None:
    task, start = run.recipe.task, run.recipe.start_from
    evaluation = evaluate(task, run.out, validation, Problems(), None, device)
    scores = summary(evaluation.report)
    card = CARD.format(
        tag="image-to-text" if task == "caption" else "image-classification",
        name=run.out.absolute().name,
        kind="captioner" if task == "caption" else "classifier",
        task=task,
        pictures=len(train),
        origin="It was fine-tuned from other weights, whose terms carry over; nar's own are non-commercial.\n"
        if start
        else "",
        scores=scores,
    )
    write_text(run.out / "README.md", card)
    write_report(evaluation, run.out)
    print(scores)
    run.say(f"The weights are in {run.out}.")
