"""What people call their columns, in the form of `fold_name`."""

import re
from collections.abc import Container

from medjax.data.cells import fold_name

# In each, a name of the first group settles the matter; one of the second does if it is alone.
TEXT_NAMES = (
    {"text"},
    {"texts", "document", "content", "body", "message", "review", "comment", "abstract"}
    | {"description", "sentence", "tweet", "文本", "内容", "评论"},
)
LABEL_NAMES = (
    {"label", "labels"},
    {"class", "classes", "category", "categories", "tag", "tags", "topic", "topics", "target"}
    | {"sentiment", "标签", "类别"},
)
ID_NAMES = ({"id"}, {"doc id", "document id", "uuid", "key"})
PLURALS = {"labels", "classes", "categories", "tags", "topics"}

# These show that a row is a header, but not which of its columns is meant.
_NOUNS = set().union(
    *TEXT_NAMES,
    *LABEL_NAMES,
    """
    id answer complaint doc feedback headline narrative note post query question remark reply
    response subject summary title transcript utterance verbatim
    antwoord antwort avis comentario comentário commentaire commento kommentar resposta respuesta
    réponse risposta tekst testo texte texto комментарий ответ отзыв текст
    コメント テキスト 回答 本文 내용
    """.split(),  # noqa: SIM905
)
_QUALIFIERS = set(
    """
    article clean cleaned client consumer customer email employee ended free full input issue open
    original product raw student support survey ticket user
    """.split()  # noqa: SIM905
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_QUESTION_NUMBER = re.compile(r"q ?\d{1,3}[a-z]?")
_LONGEST = 100


def is_known_name(cell: str, others: Container[str] = ()) -> bool:
    """Whether it is one of `others`, or a name such as Review, `full_text` or Q7."""
    if others and fold_name(cell) in others:
        return True
    if len(cell) > _LONGEST:
        return False
    name = fold_name(_CAMEL_HUMP.sub(" ", cell.strip(" :")))
    words = [word for word in name.split() if word not in _QUALIFIERS]
    nouns = [word in _NOUNS or word.removesuffix("s") in _NOUNS for word in words]
    is_identifier = "_" in cell and " " not in cell.strip() and any(nouns)
    return (bool(nouns) and all(nouns)) or is_identifier or bool(_QUESTION_NUMBER.fullmatch(name))


def is_id_name(cell: str) -> bool:
    """Whether it is a name such as Review ID, `ticketId` or `id_avis`."""
    words = fold_name(_CAMEL_HUMP.sub(" ", cell.strip(" :"))).split() or [""]
    return bool({words[0], words[-1]} & {"id", "uuid", "guid"})
