// Throws in each way that C++ has, and shows when each object ends.
#include <cstdio>
#include <exception>

struct Base { const char *name; ~Base() { std::printf("~%s ", name); } };
struct Padding { virtual ~Padding() {} int unused = 0; };
struct Derived : Padding, Base { Derived(const char *text) { name = text; } };
struct Guard { ~Guard() { std::printf("unwinding=%d ", std::uncaught_exceptions()); } };

__attribute__((noinline)) static void fail(const char *name) { Guard guard; throw Derived(name); }

int main() {
    try {
        try { fail("a"); } catch (int) { std::printf("wrong "); } catch (...) { std::printf("again "); throw; }
    } catch (const Base &base) { std::printf("%s ", base.name); }

    std::exception_ptr saved;
    try { fail("b"); } catch (...) { saved = std::current_exception(); }
    try { std::rethrow_exception(saved); } catch (const Derived &derived) { std::printf("%s ", derived.name); }
    saved = nullptr;

    try {
        try { fail("c"); } catch (const Base &) { throw "d"; }
    } catch (const char *text) { std::printf("%s ", text); }
    try { throw 1LL << 40; } catch (long long number) { std::printf("%lld\n", number); }
}
