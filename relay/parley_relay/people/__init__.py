"""Who may use the relay, and who may ask whom.

In the order in which a new user meets them:

- `logins`: sends a person to Discord and back, and gives them a one-time code.
- `accounts`: exchanges that code for a token, checks tokens, and logs machines out.
- `membership`: decides whether a login is a member's, a guest's, or refused.
- `invites`: turns two people into contacts.
- `contacts`: finds, lists and removes contacts.
- `revocations`: makes a logout or a ban reach sockets and asks that are already open.

Their SQL is in `parley_relay.store`.
"""
