"""Write word- and topic-intrusion questions for people, or score their answers."""

import json
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from medjax.cli import common, data_flags
from medjax.cli.arguments import define_path
from medjax.data.cells import fold_cell, fold_name
from medjax.data.dataset import ReadOptions
from medjax.data.files import naming
from medjax.data.files.formats import read_file
from medjax.data.files.tables import Table
from medjax.data.files.writing import csv_bytes
from medjax.metrics import intrusion
from medjax.paths import as_path, write_files

QUESTIONS, KEY = "questions.csv", "key.json"
_LETTERS = "ABCDEF"
_EXCERPT = 600  # characters
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    define_path(values, "folder", f"The folder of {QUESTIONS} and {KEY}.", required=True)
    flags.DEFINE_list("answers", [], "Filled-in copies of the questions, to score.", values)
    common.define_model_dir(values, required=False)
    data_flags.define(values, required=False)
    flags.DEFINE_integer("n_docs", 50, "The documents of --data to ask about.", 1, None, values)
    flags.DEFINE_integer("seed", 0, "Fixes the questions.", 0, None, values)


def run(values: flags.FlagValues) -> None:
    folder = Path(values.folder)
    if values.answers:
        _score(json.loads((folder / KEY).read_bytes()), values.answers)
        return
    if not values.model_dir:
        raise ValueError("give --model_dir to write questions, or --answers to score them")
    if (folder / KEY).exists() or (folder / QUESTIONS).exists():
        raise ValueError(f"{folder} already holds questions; choose another --folder")
    key = _questions(values)
    if not key:
        raise ValueError("the topics are too few, or too alike, to have intruders")
    columns: dict[str, Any] = {"question": range(1, len(key) + 1)}
    columns["text"] = [question.pop("text") for question in key]
    for place, letter in enumerate(_LETTERS):
        columns[letter] = ["".join(question["options"][place:][:1]) for question in key]
    questions = csv_bytes((columns | {"answer": [""] * len(key)}).items())
    write_files({folder / QUESTIONS: questions, folder / KEY: json.dumps(key, indent=1).encode()})
    _log.info("wrote %d questions to %s; keep %s back", len(key), folder / QUESTIONS, KEY)


def _questions(values: flags.FlagValues) -> list[dict[str, Any]]:
    model, data = (
        common.load_with_data(values, labelled=False)
        if values.data
        else (common.load(values.model_dir), None)
    )
    words = model.top_words(10, distinctive=False)
    usable = np.flatnonzero([len(row) == 10 for row in words])
    top = np.array([list(map(model.vocabulary_.find, words[topic])) for topic in usable])
    key = [
        {"kind": "word", "text": "Which word does not belong with the others?"}
        | {"topic": int(usable[topic]), "options": list(map(model.vocabulary_.name, options))}
        | {"intruder": intruder}
        for topic, options, intruder in (
            intrusion.word_questions(model.topic_word_[usable], top, values.seed)
            if top.size
            else ()
        )
    ]
    if data and not data.texts:
        raise ValueError("questions about documents need their text, and not just counts")
    if data:
        known = np.flatnonzero(model.count(data.documents).known_words)
        rows = np.random.default_rng(values.seed).permutation(known)[: values.n_docs]
        texts = data.subset(rows).documents
        shares = model.transform(texts)
        for doc, options, intruder in intrusion.topic_questions(shares, usable, values.seed):
            excerpt = " ".join(texts[doc][:_EXCERPT].split())
            key.append(
                {"kind": "topic", "text": f"Which list of words has least to do with: {excerpt}"}
                | {"options": [" ".join(words[topic][:8]) for topic in options]}
                | {"intruder": intruder, "shares": shares[doc, options].tolist()}
            )
    return key


def _score(key: list[dict[str, Any]], files: list[str]) -> None:
    results: dict[str, list[float]] = defaultdict(list)
    for file in files:
        for question, picked in _read_answers(as_path(file), key):
            results[f"{question['kind']}_precision"].append(picked == question["intruder"])
            if question["kind"] == "topic":
                odds = intrusion.log_odds(
                    np.array(question["shares"]), question["intruder"], picked
                )
                results["topic_log_odds"].append(odds)
    if not results:
        raise ValueError("no question is answered; put a letter in each cell of the answer column")
    for name, each in results.items():
        print(f"{name:<18}{np.mean(each):.3f}  of {len(each):,} answers")


def _read_answers(path: Path, key: list[dict[str, Any]]) -> list[tuple[dict[str, Any], int]]:
    """An answer is an option's letter or its words. A question left blank is not counted."""
    with naming(path):
        table = read_file(path, ReadOptions(label_column="answer"))
    if not isinstance(table, Table):
        raise ValueError(f"{path} is not a table, as {QUESTIONS} is")
    columns = dict(zip(map(fold_name, table.names), table.columns, strict=True))
    if not {"question", "answer", "a"} <= columns.keys():
        raise ValueError(f"{path} needs the columns question, A and answer, as in {QUESTIONS}")
    numbered, answers = {str(number): item for number, item in enumerate(key, 1)}, {}
    cells_by_row = zip(columns["question"], columns["a"], columns["answer"], strict=True)
    for line, cells in zip(table.lines, cells_by_row, strict=True):
        number, first, answer = map(fold_cell, cells)
        question = numbered.get(number.removesuffix(".0"))
        if answer and not (question and first.lstrip("'") == fold_cell(question["options"][0])):
            raise ValueError(f"{path}, line {line}: this is not one of the questions in --folder")
        if answer and question:
            options = list(map(fold_cell, question["options"]))
            names = [*_LETTERS.lower()[: len(options)], *options]
            if answer not in names or number in answers:
                raise ValueError(f"{path}, line {line}: give each question once, with one letter")
            answers[number] = question, names.index(answer) % len(options)
    return list(answers.values())
