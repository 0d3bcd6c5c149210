// The example `ledger`, for wit-bindgen's C bindings.
#include <stdlib.h>
#include <string.h>

#include "ledger.h"

#define BOOKS(name) exports_example_ledger_books_##name

struct BOOKS(account_t) {
    ledger_string_t owner;
    int64_t balance;
    bool has_last;
    BOOKS(entry_t) last;
};

static ledger_string_t joined(const char *before, ledger_string_t middle, const char *after) {
    size_t start = strlen(before), length = start + middle.len + strlen(after);
    uint8_t *bytes = malloc(length);
    memcpy(bytes, before, start);
    memcpy(bytes + start, middle.ptr, middle.len);
    memcpy(bytes + start + middle.len, after, strlen(after));
    return (ledger_string_t){bytes, length};
}

void exports_ledger_greet_all(ledger_list_string_t *names, ledger_list_string_t *greetings) {
    *greetings = (ledger_list_string_t){calloc(names->len, sizeof(ledger_string_t)), names->len};
    for (size_t index = 0; index < names->len; index++)
        greetings->ptr[index] = joined("Hello, ", names->ptr[index], "!");
}

BOOKS(own_account_t) BOOKS(constructor_account)(ledger_string_t *owner) {
    BOOKS(account_t) *account = calloc(1, sizeof *account);
    account->owner = *owner;
    return BOOKS(account_new)(account);
}

void BOOKS(account_destructor)(BOOKS(account_t) *account) {
    ledger_audit_log(&account->owner);
    free(account);
}

bool BOOKS(method_account_post)(BOOKS(borrow_account_t) self, BOOKS(entry_t) *entry, int64_t *balance,
                                BOOKS(refusal_t) *refusal) {
    *balance = self->balance + entry->cents;
    bool is_foreign = entry->currency != EXPORTS_EXAMPLE_LEDGER_BOOKS_CURRENCY_SWISS_FRANC;
    if (is_foreign || *balance < 0) {
        *refusal = (BOOKS(refusal_t)){is_foreign, {-*balance}};
        return false;
    }
    ledger_audit_log(&entry->memo);
    *self = (BOOKS(account_t)){self->owner, *balance, true, *entry};
    return true;
}

bool BOOKS(method_account_last)(BOOKS(borrow_account_t) self, BOOKS(entry_t) *last) {
    *last = self->last;
    last->memo = joined("", last->memo, "");
    return self->has_last;
}

int64_t BOOKS(static_account_total)(BOOKS(list_borrow_account_t) *accounts) {
    int64_t total = 0;
    for (size_t index = 0; index < accounts->len; index++)
        total += accounts->ptr[index]->balance;
    return total;
}
