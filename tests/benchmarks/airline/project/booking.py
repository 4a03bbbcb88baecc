"""The client of the airline's booking service, whose operations are the model's tools."""

import os

import httpx

TRANSFER = "transfer_to_human_agents"
READS = (
    *("get_user_details", "get_reservation_details", "list_all_airports"),
    *("search_direct_flight", "search_onestop_flight", "calculate", "think"),
)
WRITES = (
    *("book_reservation", "cancel_reservation", "send_certificate", TRANSFER),
    *("update_reservation_flights", "update_reservation_baggages", "update_reservation_passengers"),
)
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in (*READS, *WRITES)
]

_client = httpx.Client(trust_env=False)


class RefusedError(Exception):
    def __init__(self, operation, reason):
        super().__init__(f"{operation} was refused: {reason}")
        self.reason = reason


def call(operation, /, **arguments):
    request = {"operation": operation, "arguments": arguments}
    answer = _client.post(os.environ["BOOKING_URL"], json=request).raise_for_status().json()
    if answer["content"].startswith("Error: "):
        raise RefusedError(operation, answer["content"].removeprefix("Error: "))
    return answer["content"]
