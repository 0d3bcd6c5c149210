"""`wasi:http` links, and sends nothing."""

# The first cases of its `error-code`, without their payloads.
ERRORS = """DNS-timeout DNS-error destination-not-found destination-unavailable destination-IP-prohibited
    destination-IP-unroutable connection-refused connection-terminated connection-timeout
    connection-read-timeout connection-write-timeout connection-limit-reached TLS-protocol-error
    TLS-certificate-error TLS-alert-received HTTP-request-denied HTTP-request-length-required"""
CASES = " ".join(f'(case "{name}")' for name in ERRORS.split())

CLIENT = f"""(component $client
  (import "wasi:http/types@0.2.0" (instance $types
    (export "fields" (type $fields (sub resource)))
    (export "outgoing-request" (type $request (sub resource)))
    (export "request-options" (type (sub resource)))
    (export "future-incoming-response" (type (sub resource)))
    (type $cases (variant {CASES}))
    (export "error-code" (type (eq $cases)))
    (export "[constructor]fields" (func (result (own $fields))))
    (export "[constructor]outgoing-request" (func (param "headers" (own $fields)) (result (own $request))))))
  (alias export $types "outgoing-request" (type $request))
  (alias export $types "request-options" (type $options))
  (alias export $types "future-incoming-response" (type $response))
  (alias export $types "error-code" (type $error))
  (import "wasi:http/outgoing-handler@0.2.0" (instance $handler
    (export "handle" (func (param "request" (own $request)) (param "options" (option (own $options)))
      (result (result (own $response) (error $error)))))))

  (core module $memory (memory (export "memory") 1))
  (core instance $memory (instantiate $memory))
  (core func $fields (canon lower (func $types "[constructor]fields")))
  (core func $request (canon lower (func $types "[constructor]outgoing-request")))
  (core func $handle (canon lower (func $handler "handle") (memory (core memory $memory "memory"))))
  (core module $main
    (import "" "memory" (memory 1))
    (import "" "fields" (func $fields (result i32)))
    (import "" "request" (func $request (param i32) (result i32)))
    (import "" "handle" (func $handle (param i32 i32 i32 i32)))
    (func (export "send") (result i32)
      (call $handle (call $request (call $fields)) (i32.const 0) (i32.const 0) (i32.const 0))
      (select (i32.load8_u (i32.const 4)) (i32.const -1) (i32.load8_u (i32.const 0)))))
  (core instance $main (instantiate $main (with "" (instance
    (export "memory" (memory $memory "memory")) (export "fields" (func $fields))
    (export "request" (func $request)) (export "handle" (func $handle))))))
  (func (export "send") (result s32) (canon lift (core func $main "send"))))"""


def test_a_request_is_denied(load):
    assert load(CLIENT).instantiate().exports.send() == ERRORS.split().index("HTTP-request-denied")
