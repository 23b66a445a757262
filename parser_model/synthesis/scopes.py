"""The row filter of a synthetic question, and its surface text."""

from dataclasses import dataclass
from functools import cached_property

from funql.syntax import Form, Name, fill_holes
from parser_model.synthesis.conditions import generate_conditions
from parser_model.synthesis.domains import load_domains
from parser_model.synthesis.question_generator import Condition, QuestionGenerator
from parser_model.synthesis.table_schemas import Attribute
from parser_model.synthesis.text_patterns import pluralize_noun

DEFAULT_CONDITION_COUNTS = (0,) * 7 + (1,) * 9 + (2,) * 3 + (3,)
NONZERO_CONDITION_COUNTS = (1,) * 10 + (2,) * 6 + (3,) * 3 + (4,)
LOW_CONDITION_COUNTS = (0,) * 7 + (1,) * 3
"""Distributions of the condition count, as tuples to sample uniformly."""

_GENERIC_NOUNS = "entry case job item line listing piece instance occasion one thing lot run unit slot filing".split()
_GENERIC_VERBS = """record log get have see handle process make run do take receive book complete report send open track
issue serve carry register offer treat fill ship enter""".split()


@dataclass(frozen=True)
class Scope:
    generator: QuestionGenerator
    conditions: list[Condition]

    @classmethod
    def generate_random(
        cls, generator: QuestionGenerator, counts: tuple[int, ...] = DEFAULT_CONDITION_COUNTS, *excluded: Attribute
    ) -> Scope:
        return cls(
            generator,
            generate_conditions(
                generator, max(generator.random.choice(counts), generator.pending_mismatch == "value"), excluded
            ),
        )

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        return tuple(attribute for condition in self.conditions for attribute in condition.attributes)

    def apply_conditions(self, rows: Form) -> Form:
        """Filter `rows`. Conditions that contain `avg` apply first, because the average is over the unfiltered rows."""
        for condition in sorted(self.conditions, key=lambda candidate: "avg(" not in str(candidate.template)):
            rows = fill_holes(condition.template, (rows,))
        return rows

    @property
    def rows(self) -> Form:
        return self.apply_conditions(Name("all"))

    @cached_property
    def noun(self) -> str:
        nouns = self.generator.schema.nouns
        generic_noun = self.generator.random.choice(
            [*_GENERIC_NOUNS, *(domain.nouns[0] for domain in load_domains()[::3])]
        )
        return self.generator.random.choice(
            [
                *nouns[:1] * 10,
                *nouns * 2,
                "row",
                "record",
                *[generic_noun] * 2 * self.generator.is_unused_word(generic_noun),
            ]
        )

    def _build_noun_phrase(self, noun: str, conditions: list[Condition]) -> str:
        preposed = [
            condition for condition in conditions if condition.premodifier and self.generator.draw_boolean(0.55)
        ][:2]
        postposed = sorted(
            (condition for condition in conditions if condition not in preposed),
            key=lambda condition: not condition.is_adverbial,
        )
        parts = [*(condition.premodifier for condition in preposed), noun]
        if (
            preposed and preposed[-1].attributes[0].role == "category" and self.generator.draw_boolean(0.35)
        ):  # "sedans" for "sedan cars"
            parts[-2:] = [parts[-2] if noun == self.noun or not parts[-2].isalpha() else pluralize_noun(parts[-2])]
        phrase = " ".join(parts)
        for previous, condition in zip([None, *postposed], postposed, strict=False):
            first_word, _, rest = condition.postmodifier.partition(" ")
            if (
                previous
                and previous.postmodifier.startswith(f"{first_word} ")
                and first_word in ("with", "where", "that")
            ):
                phrase += f" and {rest}"
            else:
                phrase += (
                    " and" * bool(previous and not previous.is_adverbial and self.generator.draw_boolean(0.6))
                    + f" {condition.postmodifier}"
                )
        return phrase

    def _build_clause(self, noun: str) -> tuple[str, str]:
        """Return a subject and its predicate."""
        conditions = self.generator.random.sample(self.conditions, len(self.conditions))
        predicate_count = min(len(conditions), self.generator.random.choice([1, 1, 2, 3]))
        predicate = self.generator.random.choice([" and "] * 4 + [" but "]).join(
            condition.predicate for condition in conditions[:predicate_count]
        )
        if (
            predicate_count == 2
            and (verb := predicate.split()[0]) == conditions[1].predicate.split()[0]
            and verb in ("are", "were", "have", "had")
        ):
            first, second = (condition.predicate.partition(" ")[2] for condition in conditions[:2])
            predicate = self.generator.expand_pattern("{v} [both] {a} and {b}", v=verb, a=first, b=second)
        return self._build_noun_phrase(noun, conditions[predicate_count:]), predicate

    def _build_adverbial(self) -> str:
        if (
            self.conditions
            and all(condition.is_adverbial for condition in self.conditions)
            and self.generator.draw_boolean(0.6)
        ):
            return " ".join(condition.postmodifier for condition in self.conditions)
        if len(self.conditions) == 1 and self.conditions[0].premodifier and self.generator.draw_boolean(0.05):
            return f", {self.conditions[0].premodifier} only"
        if self.conditions or self.generator.draw_boolean(0.12):
            prefix = self.generator.expand_pattern(
                "(for|for|of|among|across|on|in) [the]" if self.conditions else "(of|across|for|over) all [the]"
            )
            return f"{prefix} {self._build_noun_phrase(pluralize_noun(self.noun), self.conditions)}"
        return self.generator.expand_pattern(
            "(overall|in the table|in the data|on record)"
        ) * self.generator.draw_boolean(0.1)

    def expand_pattern(self, pattern: str, **slots: str) -> str:
        """In `pattern`, the slots for the rows are {rows}, {row}, {subject} and {predicate}, {among} or {terse}."""
        lines = [
            line
            for line in pattern.strip().splitlines()
            if line.strip() and (self.conditions or "{predicate}" not in line)
        ]
        line, nouns = self.generator.random.choice(lines), pluralize_noun(self.noun)
        subject, predicate = self._build_clause(nouns)
        adverbial = self._build_adverbial()
        if "{among}" in line and adverbial and self.generator.draw_boolean(0.12):
            line = "{among}, " + line.replace("{among}", "")
        return self.generator.expand_pattern(
            line,
            **{
                "noun": self.noun,
                "nouns": nouns,
                "rows": self._build_noun_phrase(nouns, self.conditions),
                "row": self._build_noun_phrase(self.noun, self.conditions),
                "subject": subject,
                "predicate": predicate,
                "among": adverbial,
                "do": self.generator.random.choice(_GENERIC_VERBS),
                "done": self.generator.random.choice(
                    [*self.generator.schema.verbs, "recorded", "logged", "handled", "reported", "offered"]
                ),
                "terse": self.generator.random.choice([" ", " ", ", ", " and "]).join(
                    condition.keyword_text for condition in self.conditions
                ),
            }
            | slots,
        )
