//! A small library with a WIT interface. `docs/components.md` makes a Python package of it.

use std::cell::RefCell;

use exports::example::ledger::books::{self, AccountBorrow, Currency, Entry, GuestAccount, Refusal};

wit_bindgen::generate!();

struct Ledger;
export!(Ledger);

impl Guest for Ledger {
    fn greet_all(names: Vec<String>) -> Vec<String> {
        names.iter().map(|name| format!("Hello, {name}!")).collect()
    }
}

impl books::Guest for Ledger {
    type Account = Account;
}

struct Account {
    owner: String,
    entries: RefCell<Vec<Entry>>,
}

impl Account {
    fn balance(&self) -> i64 {
        self.entries.borrow().iter().map(|entry| entry.cents).sum()
    }
}

impl GuestAccount for Account {
    fn new(owner: String) -> Self {
        Account { owner, entries: RefCell::default() }
    }

    fn post(&self, entry: Entry) -> Result<i64, Refusal> {
        let balance = self.balance() + entry.cents;
        if entry.currency != Currency::SwissFranc {
            return Err(Refusal::Foreign);
        } else if balance < 0 {
            return Err(Refusal::Overdrawn(balance.unsigned_abs()));
        }
        audit_log(&entry.memo);
        self.entries.borrow_mut().push(entry);
        Ok(balance)
    }

    fn last(&self) -> Option<Entry> {
        self.entries.borrow().last().cloned()
    }

    fn total(accounts: Vec<AccountBorrow<'_>>) -> i64 {
        accounts.iter().map(|account| account.get::<Account>().balance()).sum()
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        audit_log(&self.owner);
    }
}
