"""The life of an ask. Read `machine` first: the rest feeds it events and performs its effects."""
