"""Has the operating system hold a handler to what its owner shares.

To audit it, read these in order:

- `policy`: what a handler may read, write, reach and inherit. It is pure.
- `bubblewrap` with `seccomp` (Linux), and `seatbelt` (macOS): a policy as a command line. They are pure too.
- `discovery`, with `programs`, `system` and `logins`: looks at this machine to find what goes into a policy.
- `launcher`: the first program inside. It tests the sandbox on `decoys`, and only then starts the handler.
- `proxy`: the one way out.
- `session`: puts those together for one run.
"""
