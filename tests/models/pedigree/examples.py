"""Small pedigrees, and an oracle that enumerates every parental allele without any of the package's tables."""

import itertools
from collections import defaultdict

import pandas as pd

from pgmstudy.models.pedigree import read_pedigree

COLUMNS = ["id", "father", "mother", "sex", "phenotype", "genotype"]


def pedigree_of(*rows, **constant):
    """Each row is "id father mother sex [phenotype [genotype]]", with ? for a gap."""
    cells = [(*row.split(), "?", "?")[:6] for row in rows]
    return read_pedigree(pd.DataFrame(cells, columns=COLUMNS).assign(**constant))


def sibling_mating(**constant):
    return pedigree_of("gf 0 0 M", "gm 0 0 F", "f gf gm M", "m gf gm F", "c f m F", **constant)


def random_table(rng, n):
    """Parents come from all earlier people, so loops are common. Some have one parent, and some no known sex."""
    sexes = ["male", "female", *rng.choice(["male", "female"], n - 2)]
    rows = []
    for person in range(n):
        parents = [
            f"p{rng.choice([i for i in range(person) if sexes[i] == sex])}"
            if person > 1 and rng.random() < 0.85
            else None
            for sex in ("male", "female")
        ]
        rows.append([f"p{person}", *parents, sexes[person]])
    if rng.random() < 0.5:
        rows[-1][3] = None
    return pd.DataFrame(rows, columns=COLUMNS[:4])


def enumerate_genotypes(table, frequencies, weight, x_linked=False, mutation=0.0):
    """The likelihood, and each person's posterior. Parents come first; `weight(row, alleles)` is their evidence."""
    alleles = list(frequencies)

    def passed_on(genotype):
        if genotype is None:
            return frequencies
        return {
            a: sum(1 - mutation if a == own else mutation / (len(alleles) - 1) for own in genotype) / len(genotype)
            for a in alleles
        }

    worlds = [({}, 1.0)]
    for row in table.itertuples():
        grown = []
        for world, chance in worlds:
            one_parent = (row.father in world) != (row.mother in world)
            his, hers = (passed_on(world.get(name)) for name in (row.father, row.mother))
            if one_parent:
                # The unknown parent is a founder, whose allele may still mutate on the way.
                drawn = {a: sum(p * passed_on((b,))[a] for b, p in frequencies.items()) for a in alleles}
                his, hers = (his, drawn) if row.father in world else (drawn, hers)
            sons = {"male": 1, "female": 0}.get(row.sex, 0.5) if x_linked else 0
            options = defaultdict(float)
            for a, b in itertools.product(alleles, repeat=2):
                options[tuple(sorted((a, b), key=alleles.index))] += his[a] * hers[b] * (1 - sons)
                options[(b,)] += his[a] * hers[b] * sons
            for genotype, p in options.items():
                if (total := chance * p * weight(row, genotype)) > 0:
                    grown.append(({**world, row.id: genotype}, total))
        worlds = grown
    likelihood = sum(chance for _, chance in worlds)
    posterior = defaultdict(float)
    for world, chance in worlds:
        for person, genotype in world.items():
            posterior[person, "".join(genotype).ljust(2, "Y")] += chance / likelihood
    return likelihood, posterior
