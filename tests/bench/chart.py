"""A bar for each workload's ratio to the baseline, as SVG."""

LEFT, UNIT, ROW = 90, 100, 28
FONT = 'font-family="sans-serif" font-size="14"'


def draw(ratios: dict[str, float]) -> str:
    most, bottom = int(max(ratios.values())) + 1, 36 + ROW * len(ratios)
    parts = [
        f'<text x="{LEFT}" y="18">Into Neo4j, as a multiple of the baseline</text>'
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y, width = 36 + ROW * row, round(UNIT * ratio)
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{width}" height="20" fill="#2a6f97"/>',
            f'<text x="{LEFT + width + 6}" y="{y + 15}">{ratio:.1f}</text>',
        ]
    parts += [
        f'<path d="M{LEFT + UNIT} 28V{bottom}" stroke="#c1440e" stroke-width="2"/>',
        f'<text x="{LEFT + UNIT}" y="{bottom + 16}" text-anchor="middle">baseline</text>',
    ]
    size = f'width="{LEFT + UNIT * most + 40}" height="{bottom + 28}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {FONT}>',
            f'<rect {size} fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
