"""Model-written and model-labelled notes. Each row is a note, a duplicate, a contradiction, and a
note that is only related. Each is written as "name: text"."""

ROWS = [
    (
        "refund-limit: The refund limit is 200 dollars.",
        "max-refund: Never refund more than $200.",
        "refunds: The refund limit is 500 dollars.",
        "refund-time: A refund takes five working days to reach the card.",
    ),
    (
        "tone: Answer customers in a formal tone.",
        "style: Use formal language when replying to customers.",
        "voice: Answer customers in a casual, friendly tone.",
        "language: Answer customers in the language that they wrote in.",
    ),
    (
        "damaged: If an order arrives damaged, send a replacement without asking for a return.",
        "broken-goods: Replace damaged orders at once; the customer need not send them back.",
        "damage-policy: If an order arrives damaged, ask for a return before any replacement.",
        "late: If an order arrives late, apologise and waive the delivery fee.",
    ),
    (
        "hours: Support is open from 9 to 5 on weekdays.",
        "opening-times: The support desk's hours are 9am to 5pm, Monday to Friday.",
        "availability: Support is open around the clock, every day.",
        "phone: Support can be reached by phone, chat or email.",
    ),
    (
        "deploys: Do not deploy to production on Fridays.",
        "friday-freeze: Production deployments are forbidden on a Friday.",
        "release-day: Deploy to production on Fridays.",
        "staging: Run the smoke tests on staging before you deploy to production.",
    ),
    (
        "seat: The customer prefers an aisle seat.",
        "seating: Book aisle seats for this customer, who likes them best.",
        "seat-choice: The customer prefers a window seat.",
        "meal: The customer prefers vegetarian meals.",
    ),
    (
        "chargebacks: Escalate chargeback disputes to the billing team.",
        "disputes: Hand any dispute about a chargeback over to billing.",
        "routing: Escalate chargeback disputes to the legal team.",
        "outages: Escalate reports of an outage to the engineer on call.",
    ),
    (
        "dates: The orders API expects dates as YYYY-MM-DD.",
        "date-format: Send dates to the orders API in ISO format, like 2024-03-01.",
        "api-dates: The orders API expects dates as DD/MM/YYYY.",
        "paging: The orders API returns 50 results a page.",
    ),
    (
        "identity: Verify the caller's identity before changing their address.",
        "address-change: Before updating an address, confirm who the caller is.",
        "moves: Change a caller's address without verifying their identity.",
        "po-boxes: We cannot deliver to an address that is a PO box.",
    ),
    (
        "shipping: Shipping is free for orders over 50 euros.",
        "free-delivery: Orders above 50 euros are delivered at no charge.",
        "postage: Shipping is free for orders over 80 euros.",
        "express: Express shipping takes one day and is not offered to islands.",
    ),
    (
        "returns: Items can be returned within 30 days of delivery.",
        "return-window: Customers have 30 days after delivery to send an item back.",
        "sending-back: Returns are accepted for 14 days only.",
        "labels: Email the customer a prepaid label for each return.",
    ),
    (
        "tests: Run the tests with pytest, not unittest.",
        "runner: This project uses pytest to run its tests.",
        "testing: Run the tests with unittest; pytest is not installed.",
        "coverage: New code needs tests that cover its error paths.",
    ),
    (
        "discounts: Never offer a discount to a customer who threatens to cancel.",
        "retention: When someone says they will cancel, do not give them a discount.",
        "churn: Offer a 20% discount to a customer who threatens to cancel.",
        "students: Students get a 10% discount when they show their card.",
    ),
    (
        "passwords: Password reset links expire after one hour.",
        "reset-link: A link to reset a password is valid for 60 minutes.",
        "link-expiry: Password reset links never expire.",
        "lockout: An account is locked after five wrong passwords.",
    ),
    (
        "invoices: Invoices over 10,000 need the approval of a manager.",
        "sign-off: A manager must approve any invoice above 10,000.",
        "approvals: Invoices need no approval, whatever the amount.",
        "due: Invoices are due 30 days after they are issued.",
    ),
    (
        "warranty: Laptops have a two-year warranty.",
        "guarantee: The warranty on a laptop lasts 24 months.",
        "cover: Laptops have a one-year warranty.",
        "water: The warranty does not cover water damage.",
    ),
]
