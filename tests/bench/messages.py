"""The benchmark's messages, made from a seed."""

import itertools
from collections.abc import Iterator
from random import Random

Message = dict[str, object]

EPOCH_MS = 1_700_000_000_000


def zipf(rng: Random, keys: float, exponent: float, count: int) -> list[int]:
    ranks = range(max(1, int(keys)))
    weights = itertools.accumulate((rank + 1) ** -exponent for rank in ranks)
    return rng.choices(ranks, cum_weights=list(weights), k=count)


def purchases(
    rng: Random, customers: list[int], products: list[int]
) -> Iterator[Message]:
    for number, (customer, product) in enumerate(zip(customers, products)):
        yield {
            "u": customer,
            "name": f"Customer number {customer}",
            "p": product,
            "title": f"A product with the number {product}",
            "qty": rng.randint(1, 9),
            "at": EPOCH_MS + number,
        }


def orders(rng: Random, scale: float) -> Iterator[Message]:
    count = int(100_000 * scale)
    customers = zipf(rng, 50_000 * scale, 0.8, count)
    return purchases(rng, customers, zipf(rng, 10_000 * scale, 1.0, count))


def distinct(rng: Random, scale: float) -> Iterator[Message]:
    count = int(100_000 * scale)
    customers, products = (rng.sample(range(count), count) for _ in range(2))
    return purchases(rng, customers, products)


def ratings(rng: Random, scale: float) -> Iterator[Message]:
    """Each user rates many movies at a sitting, and none twice."""
    count = int(100_000 * scale)
    seen: set[tuple[int, int]] = set()
    movies = iter(zipf(rng, 10_000 * scale, 0.8, 4 * count))
    genres: dict[int, list[str]] = {}
    user = 0
    while len(seen) < count:
        if rng.random() < 1 / 40:
            user = rng.randrange(max(2, int(600 * scale)))
        movie = next(movies)
        if (user, movie) in seen:
            continue
        seen.add((user, movie))
        if movie not in genres:
            numbers = sorted(set(zipf(rng, 20, 0.7, rng.randint(1, 4))))
            genres[movie] = [f"Genre {number}" for number in numbers]
        yield {
            "userId": str(user),
            "movie": {
                "movieId": str(movie),
                "title": f"The movie number {movie} ({1930 + movie % 90})",
                "genres": genres[movie],
            },
            "rating": str(rng.randint(1, 10) / 2),
            "timestamp": str(EPOCH_MS // 1000 + len(seen)),
        }


def sensors(rng: Random, scale: float) -> Iterator[Message]:
    for number in range(int(200_000 * scale)):
        yield {
            "id": rng.randrange(max(1, int(2000 * scale))),
            "t": round(rng.gauss(20, 5), 2),
            "at": EPOCH_MS + number,
        }


def sales(rng: Random, scale: float) -> Iterator[Message]:
    def address(number: int) -> str:
        return f"0x{Random(number).getrandbits(160):040x}"

    count = int(60_000 * scale)
    projects = zipf(rng, 600 * scale, 0.9, count)
    sellers, buyers = (zipf(rng, 70_000 * scale, 0.6, count) for _ in range(2))
    for number, project in enumerate(projects):
        project_id = f"{address(project % 3)}-{project}"
        yield {
            "project_id": project_id,
            "sale_id": f"0x{rng.getrandbits(256):064x}",
            "token_id": f"{project_id}{rng.randrange(1000):06}",
            "seller_id": address(sellers[number]),
            "buyer_id": address(buyers[number]),
            "payment_token": address(rng.randrange(2)),
            "price": str(rng.randint(1, 30_000) * 10**15),
            "block_number": str(11_000_000 + number),
            "datetime": f"2021-09-{1 + number % 28:02} 22:31:{number % 60:02}",
        }


def replies(rng: Random, scale: float) -> Iterator[Message]:
    """Most answer a recent comment. A few name one that comes later, and are not made."""
    for number in range(int(100_000 * scale)):
        back = int(rng.expovariate(1 / 800)) + 1
        chance = rng.random()
        if chance < 0.002:
            back = -back
        is_root = chance > 0.9 or back > number
        yield {
            "id": number,
            "parent": None if is_root else number - back,
            "text": f"This is what comment {number} says",
        }


KEYS = 5000
"""How many things the update workloads keep changing."""


def updates(rng: Random, scale: float) -> Iterator[tuple[int, int]]:
    """Each message's number, and the key that it is about."""
    return enumerate(zipf(rng, KEYS, 0.8, int(100_000 * scale)))


def moves(rng: Random, scale: float) -> Iterator[Message]:
    for _, bike in updates(rng, scale):
        yield {"b": bike, "d": rng.randrange(300)}


def order_rows(rng: Random, scale: float) -> Iterator[Message]:
    for number, order in updates(rng, scale / 2):
        row = {"id": order, "total": rng.randrange(10_000), "at": EPOCH_MS + number}
        yield {"id": order, "c": rng.randrange(2000), "row": row}


def memberships(rng: Random, scale: float) -> Iterator[Message]:
    for _, user in updates(rng, scale / 2):
        yield {"id": user, "groups": rng.sample(range(200), rng.randrange(6))}


def readings(rng: Random, scale: float) -> Iterator[Message]:
    for number, device in updates(rng, scale):
        yield {"id": device, "n": number, "v": round(rng.gauss(20, 5), 2)}


def item(rng: Random, key: int) -> Message:
    """As `restate` starts with it, but for one in twenty."""
    stock = key % 100 if rng.randrange(20) else rng.randrange(100, 1000)
    row = {"name": f"Item {key}", "stock": stock, "price": key / 4, "listed": True}
    return {"id": key, "row": row}


def restated(rng: Random, scale: float) -> Iterator[Message]:
    return (item(rng, key) for _, key in updates(rng, scale))


def snapshot(rng: Random, scale: float) -> Iterator[Message]:
    count = int(100_000 * scale)
    return (item(rng, key) for key in rng.sample(range(count), count))
