"""Verdicts and their rollups."""

from alembic import op

from prefixwatch.migrations.columns import FLAG, INTEGER, MONEY, TEXT, optional, required

revision = "0002"
down_revision = "0001"

DIMENSIONS = "template provider model scope source tags served_by fixes"
COSTS = "uncached_cost read_cost write_cost output_cost plain_cost"


def upgrade() -> None:
    op.create_table(
        "verdicts",
        *required(INTEGER, "time digest"),
        *required(TEXT, f"{DIMENSIONS} conversation task tenant"),
        *required(INTEGER, "task_key uncached"),
        *optional(INTEGER, "cache_read"),
        *required(INTEGER, "cache_write output"),
        *required(FLAG, "priced"),
        *required(INTEGER, COSTS),
        *optional(FLAG, "prefix_stable static_stable"),
        *required(INTEGER, "unread_short unread_long unread_short_cost unread_long_cost"),
        *required(INTEGER, "short_ttl expires"),
        *required(FLAG, "estimated judged"),
        *required(TEXT, "cause place"),
        *required(INTEGER, "lost_tokens lost_cost"),
        *required(FLAG, "opens followed"),
        *required(INTEGER, "write_premium read_discount"),
        info={"key": ("time", "digest")},
    )
    op.create_table(
        "misses",
        *required(INTEGER, "time digest"),
        *required(TEXT, f"{DIMENSIONS} conversation task tenant cause place"),
        *required(INTEGER, "lost_tokens lost_cost"),
        *required(FLAG, "priced telling"),
        info={"key": ("time", "digest", "cause")},
    )
    op.create_table(
        "miss_hourly",
        *required(INTEGER, "time"),
        *required(TEXT, f"{DIMENSIONS} cause place"),
        *required(INTEGER, "first_time last_time requests priced_requests telling lost_tokens"),
        *required(MONEY, "lost_cost"),
        info={"key": ("time", *DIMENSIONS.split(), "cause", "place")},
    )
    op.create_table(
        "hourly",
        *required(INTEGER, "time"),
        *required(TEXT, DIMENSIONS),
        *required(INTEGER, "requests uncached cache_read cache_write output"),
        *required(INTEGER, "reported_input priced_requests priced_input"),
        *required(INTEGER, "compared prefix_stable static_stable"),
        *required(INTEGER, "wasted_writes wasted_write_tokens estimated_writes"),
        *required(INTEGER, "judged_requests judged_input judged_read lost_tokens"),
        *required(INTEGER, "opening_writes one_shot_writes one_shot_tokens"),
        *required(INTEGER, "last_time first_one_shot"),
        *required(MONEY, f"{COSTS} wasted_write_cost"),
        *required(MONEY, "lost_cost one_shot_cost input_premium input_discount"),
        *required(MONEY, "judged_input_squares judged_read_squares judged_products"),
        info={"key": ("time", *DIMENSIONS.split())},
    )
    op.create_table(
        "task_hourly",
        *required(INTEGER, "time"),
        *required(TEXT, DIMENSIONS),
        *required(INTEGER, "task_key requests priced_requests cache_read reported_input"),
        *required(MONEY, "cost"),
        info={"key": ("time", *DIMENSIONS.split(), "task_key")},
    )
