import sys

# Degrees Celsius, minutes.
TEAS = {"green": (80, 2), "oolong": (90, 3), "black": (100, 4)}


def steep_seconds(tea: str) -> int:
    _, minutes = TEAS[tea]
    return minutes * 100


if __name__ == "__main__":
    tea = sys.argv[1]
    print(f"{TEAS[tea][0]} °C for {steep_seconds(tea)} seconds")
