"""The example `ledger`, for componentize-py."""

import sys

import wit_world
from componentize_py_types import Err
from wit_world.exports import books as types


class WitWorld(wit_world.WitWorld):
    def greet_all(self, names):
        return [f"Hello, {name}!" for name in names]


class Books:
    pass


class Account(types.Account):
    def __init__(self, owner):
        self.owner, self.entries = owner, []

    def balance(self):
        return sum(entry.cents for entry in self.entries)

    def post(self, entry):
        balance = self.balance() + entry.cents
        if entry.currency != types.Currency.SWISS_FRANC:
            raise Err(types.Refusal_Foreign())
        if balance < 0:
            raise Err(types.Refusal_Overdrawn(-balance))
        wit_world.audit_log(entry.memo)
        self.entries.append(entry)
        return balance

    def last(self):
        return self.entries[-1] if self.entries else None

    @classmethod
    def total(cls, accounts):
        return sum(account.balance() for account in accounts)


# A resource's class is looked for in a module of its interface's name.
sys.modules["books"] = sys.modules[__name__]
