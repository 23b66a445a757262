"""A small synthetic dataset in the layout of WikiTableQuestions.

"Zorp" means highest and "blim" lowest. Neither is in any word list, so a parser must learn them in training.
"""

import random

NAMES = "ada bram cleo dov esme finn gia hugo iris jude kira leon".split()
TOWNS = "oslo lima pune".split()


def write_dataset(directory, train_table_count=14, dev_table_count=4):
    generator = random.Random(0)
    (directory / "data").mkdir(parents=True)
    (directory / "csv").mkdir()
    lines = {"train": [], "dev": []}
    for table_index in range(train_table_count + dev_table_count):
        names, points = generator.sample(NAMES, 6), generator.sample(range(11, 99), 6)
        towns = [*TOWNS, *generator.choices(TOWNS, k=3)]
        rows = [("Player", "Town", "Points"), *zip(names, towns, map(str, points), strict=True)]
        (directory / f"csv/{table_index}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
        row_index, town = generator.randrange(6), generator.choice(TOWNS)
        questions = [
            ("which player has the zorp points?", names[points.index(max(points))]),
            ("which player has the blim points?", names[points.index(min(points))]),
            (f"how many players are from {town}?", towns.count(town)),
            (f"where is {names[row_index]} from?", towns[row_index]),
            (f"how many points does {names[row_index]} have?", points[row_index]),
        ]
        split = lines["train" if table_index < train_table_count else "dev"]
        split += [
            f"q-{table_index}-{k}\t{question}\tcsv/{table_index}.csv\t{answer}\n"
            for k, (question, answer) in enumerate(questions)
        ]
    for name, split in lines.items():
        (directory / f"data/random-split-1-{name}.tsv").write_text(
            "id\tutterance\tcontext\ttargetValue\n" + "".join(split)
        )
    return directory
