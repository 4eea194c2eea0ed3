"""How large an input may be. Each limit is far above real runs, and is checked before memory is spent past it."""

MAX_RECORD_CHARACTERS = 512 * 2**20
MAX_RUN_CHARACTERS = 1024 * 2**20
MAX_DEPTH = 100
MAX_STEPS = 200_000
MAX_MESSAGES = 1_000_000
MAX_ID_LENGTH = 200
# Logs shrink 5 to 50 times, and deflate cannot exceed about 1,030. Small files may be as repetitive as they like.
MAX_GZIP_RATIO = 500
GZIP_RATIO_APPLIES_FROM = 256 * 2**20
