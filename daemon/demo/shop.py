"""A simulated shop. Its methods are the desk's tools, and nobody tells the desk their rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypedDict

Status: TypeAlias = Literal["processing", "shipped", "delivered", "cancelled", "refunded"]


class Order(TypedDict):
    order_id: str
    item: str
    total: int
    status: Status
    refunded: int


@dataclass
class Shop:
    orders: dict[str, Order] = field(default_factory=dict)
    refusals: int = 0
    """How many calls it has refused since it was stocked."""

    def stock(self, orders: Iterable[Order]) -> None:
        """Start afresh, with copies of these orders."""
        self.orders, self.refusals = {order["order_id"]: order.copy() for order in orders}, 0

    def get_order(self, order_id: str) -> Order:
        return self.orders[order_id].copy()

    def cancel(self, order_id: str) -> Order:
        order = self.orders[order_id]
        self._require(order["status"] == "processing", "Too late to cancel")
        order["status"] = "cancelled"
        return order.copy()

    def refund(self, order_id: str, amount: int) -> Order:
        order = self.orders[order_id]
        self._require(order["status"] != "refunded", "Already refunded")
        self._require(order["status"] == "delivered", "Not delivered")
        self._require(amount <= order["total"], "More than was paid")
        order["status"], order["refunded"] = "refunded", amount
        return order.copy()

    def escalate(self, order_id: str) -> dict[str, str]:
        """Hand the order to a manager."""
        return {"order_id": order_id, "queue": "manager"}

    def _require(self, condition: bool, refusal: str) -> None:
        if not condition:
            self.refusals += 1
            raise ValueError(refusal)
