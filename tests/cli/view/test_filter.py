"""What is shown and what is left out, with no repository in play."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from parley_cli import view
from parley_cli.setup import view_report
from parley_cli.view import mirror
from parley_shared import limits
from tests.cli.view.owner import PLAIN, TOKEN, contents

KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXktdjEAAAAA" * 3 + "\n"


def test_text_keeps_its_bytes_and_executable_bit_and_loses_its_secrets(owner):
    owner.write({"env.sh": f"# caf\udce9\r\nexport GITHUB_TOKEN={TOKEN}\necho {PLAIN}\n", "empty": ""})
    (owner.dotfiles / "env.sh").chmod(0o755)
    seen = owner.refresh(known=frozenset({PLAIN}))
    found = contents(seen.place(owner.dotfiles))
    lines = found["env.sh"][0].splitlines(keepends=True)
    assert lines[0] == b"# caf\xe9\r\n"
    assert lines[1].startswith(b"export GITHUB_TOKEN=[redacted: ")
    assert lines[2:] == [b"echo [redacted: secret]\n"]
    assert (found["env.sh"][1], found["empty"]) == (True, (b"", False))
    assert list(seen.entries()) == [
        (owner.dotfiles / "empty", True, None, 0),
        (owner.dotfiles / "env.sh", True, None, 2),
    ]
    assert TOKEN not in owner.stored() and PLAIN not in owner.stored()
    assert owner.folder.stat().st_mode & 0o777 == 0o700


def test_turning_redaction_off_leaves_the_filter_on(owner):
    owner.write({"env.sh": TOKEN, ".env": PLAIN, "deploy": KEY})
    assert contents(owner.refresh(redact=False).place(owner.dotfiles)) == {"env.sh": (TOKEN.encode(), False)}


def test_files_of_secrets_and_history_and_their_copies_are_left_out(owner):
    secrets = """
        sub/.env .env.production prod.env .ssh/id_ed25519 ssh/id_work ID_RSA tls.key .netrc netrc dot-netrc
        private_dot_netrc netrc.symlink .netrc##os.Linux .aws/credentials .git-credentials vault.kdbx cookies.txt
        .claude/.credentials.json .claude.json .codex/auth.json .gemini/oauth_creds.json .config/gh/hosts.yml
        .password-store/bank.txt .gnupg/private-keys-v1.d/a .local/share/keyrings/login
        .env~ #.env# .env.swp .netrc.swo ..netrc.un~ .netrc.bak .netrc.bak.2 .netrc.~1~ undo/%home%ada%.netrc
        backups/!home!ada!.aws!.env~ .zsh_history .zsh_history.1 .bash_history-04211.tmp .python_history .viminfo
        fish/fish_history .lesshst .claude/projects/a/b.jsonl .codex/sessions/a.jsonl .codex/history.jsonl
        .hg/store/a .svn/wc .jj/repo/a
        .github_token .config/openai/api_key mutt/password mutt/password~ restic/password.txt wireguard/privatekey
        .cache/huggingface/token secrets/github .google_authenticator .zsh_secrets zsh/secrets.zsh dot_npm-token
        .config/Code/User/History/a/b.sh .config/Code/Backups/1/a Cursor/User/History/a VSCodium/Backups/a
        .emacs.d/history var/savehist.el .zsh_history.new bin/.zsh_history zsh/zsh_history
        .config/Bitwarden/a bitwarden/data.json
    """.split()  # noqa: SIM905
    ordinary = """
        .env.example .env.local.sample .envrc .zshenv env.sh env/a vite.env.d.ts .ssh/config .ssh/id_ed25519.pub
        .gnupg/gpg.conf git/config .gitconfig zsh/history.zsh bin/history bin/git-history .claude/settings.json
        .codex/config.toml keybindings.json zshrc~ password.md wireguard/publickey public_key secrets/secrets.nix
        .config/Code/User/settings.json code/backups/run.sh bin/clear_history functions/fzf_history 10_history
        bitwarden/install.sh
    """.split()  # noqa: SIM905
    owner.write(dict.fromkeys(secrets, PLAIN) | {"deploy": KEY})
    owner.write(ordinary)
    assert owner.shown() == set(ordinary)
    assert PLAIN not in owner.stored()


def test_a_file_named_for_a_secret_is_left_out_only_if_it_holds_a_bare_value(owner):
    code = {"bin/token": "#!/bin/sh\ngh auth token\n", "pam.d/passwd": "#%PAM-1.0\nauth include a\naccount include a\n"}
    code |= {"_pass": "#compdef pass\n_arguments\n"}
    bare = {"passphrase": "four plain words here\r\n", "token_work": f"# CI\n\n{PLAIN}\nuser: ada\n", "pw": "#!x9"}
    owner.write(code | bare)
    assert owner.left_out() == dict.fromkeys(bare, "holds secrets")


def test_each_thing_left_out_has_its_reason_and_a_folder_has_one_entry(owner):
    owner.write(
        {
            "profile.ps1": f"$API_TOKEN = '{TOKEN}'".encode("utf-16"),
            "no-spaces.txt": "秘密".encode("utf-16"),
            "picture": b"a\0b",
            "late-nul": b"a\n" * 4000 + b"\0",
            "big": "a" * (limits.VIEW_FILE_BYTES + 1),
            "work/a": "",
            "work/b": "",
            "sub/notes.sqlite": "",
            "sub/notes.sqlite.bak": "",
            "sub/keep.sqlite": "",
        }
    )
    os.mkfifo(owner.dotfiles / "pipe")
    assert owner.left_out(hide=("work/", "*.sqlite", "!keep.sqlite")) == {
        "profile.ps1": "not text",
        "no-spaces.txt": "not text",
        "picture": "not text",
        "big": "too large",
        "pipe": "a pipe, socket or device",
        "work": "matches `hide`",
        "sub/notes.sqlite": "matches `hide`",
        "sub/notes.sqlite.bak": "matches `hide`",
    }


def test_a_file_named_outright_is_shown_and_redacted_until_it_is_no_longer_named(owner):
    owner.write({".env": f"A={TOKEN}\n", "picture": b"a\0b", "other": ""})
    named = owner.dotfiles / ".env", owner.dotfiles / "picture"
    owner.settle()
    for shares, expected in [
        (named, {".env", "picture"}),
        ((owner.dotfiles,), {"other"}),
        ((owner.dotfiles, *named), {".env", "picture", "other"}),
        ((owner.dotfiles,), {"other"}),
    ]:
        seen = owner.refresh(*shares)
        assert seen.shares == list(shares)
        assert set(contents(seen.place(owner.dotfiles))) == expected
        assert {entry.path.name for entry in seen.entries() if entry.shown} == expected
        assert TOKEN not in owner.stored()


@pytest.mark.starts_process
@pytest.mark.parametrize("with_folder", [False, True])
def test_the_owner_is_told_which_files_are_shown_only_because_they_are_named(owner, with_folder):
    owner.write({".gitignore": "*.local", "kept.local": "", "zshrc": ""})
    owner.commit(".")
    owner.write({".gitattributes": "vpn filter=git-crypt", "vpn": "", "work.local": f"A={TOKEN}", "token": PLAIN})
    owner.write({"profile.ps1": "a".encode("utf-16"), "b.local": b"\0", "a.db": "", ".password-store/bank": ""})
    lifted = {
        "work.local": "ignored by git",
        "vpn": "kept encrypted in git",
        "token": "holds secrets",
        ".password-store/bank": "holds secrets",
        "a.db": "matches `hide`",
        "profile.ps1": "not text, so not redacted",
        "b.local": "ignored by git; not text, so not redacted",
    }
    shares = [owner.dotfiles / name for name in (*lifted, "kept.local", "zshrc")] + [owner.dotfiles] * with_folder
    owner.settle()
    for _ in ("built", "remembered"):
        seen = owner.refresh(*shares, hide=("*.db",))
        summary, listing = view_report.summary(seen), view_report.listing(seen)
        for name, why in lifted.items():
            note = re.escape(f"shown only because you named it: {why}")
            assert re.search(rf"/{name}: 1 file shown.*\n +{note}$", summary, re.MULTILINE)
            assert re.search(rf"/{name}  .*\({note}\)", listing)
        assert summary.count("only because") == listing.count("only because") == len(lifted)
        assert not any(entry.why for entry in seen.entries() if entry.shown)


def test_naming_a_folder_of_secrets_does_not_show_it(owner):
    owner.write({".password-store/web/bank": PLAIN, ".git/logs/HEAD": PLAIN}, owner.home)
    shares = [owner.home / name for name in (".password-store", ".password-store/web", ".git/logs")]
    assert owner.refresh(*shares).missing == shares
    assert PLAIN not in owner.stored()


def test_what_is_private_is_never_shown_however_it_is_reached(owner):
    owner.write({".parley/credentials.json": PLAIN, ".parley/logins/a": PLAIN, "login": PLAIN}, owner.home)
    owner.write({"parley.toml": PLAIN, "parley.toml~": PLAIN, "zshrc": ""})
    (owner.home / ".parley/config.toml").symlink_to(owner.dotfiles / "parley.toml")
    (owner.dotfiles / "hard").hardlink_to(owner.home / "login")
    (owner.dotfiles / "hard-into-folder").hardlink_to(owner.home / ".parley/logins/a")
    (owner.dotfiles / "soft").symlink_to(owner.home / ".parley")
    private = tuple(owner.home / name for name in (".parley", ".parley/config.toml", "login", "not-there"))
    named = [owner.dotfiles / name for name in ("parley.toml", "hard", "soft", "soft/logins/a", "soft/view")]
    seen = owner.refresh(owner.dotfiles, *named, private=private)
    assert set(contents(seen.place(owner.dotfiles))) == {"zshrc"}
    assert seen.missing == named
    assert PLAIN not in owner.stored()


def test_the_view_is_never_copied_into_itself(owner):
    owner.write(["zshrc"])
    for _ in range(2):
        assert owner.shown(folder=owner.dotfiles / "view", private=()) == {"zshrc"}


def test_a_secret_in_a_name_or_a_links_text_is_neither_shown_nor_listed(owner):
    owner.write([f"{TOKEN}.txt", f"{TOKEN}/a", f"for-{PLAIN}/a", "zshrc"])
    (owner.dotfiles / "link").symlink_to(f"{TOKEN}/../zshrc")
    (owner.dotfiles / "dangling").symlink_to(TOKEN + "x")
    assert f"for-{PLAIN}/a" in owner.shown()
    entries = list(owner.refresh(known=frozenset({PLAIN})).entries())
    assert {entry.path.name for entry in entries if entry.shown} == {"link", "zshrc"}
    assert [entry.why for entry in entries].count("a secret is in its name") == 3
    assert not any(secret in text for secret in (TOKEN, PLAIN) for text in (repr(entries), owner.stored()))


def test_only_links_to_what_is_shown_are_kept_and_they_work_where_the_view_lies(owner):
    owner.write({"zsh/rc": "rc", ".env": PLAIN, "picture": b"\0"})
    owner.write({"notes/a": "a", "outside": PLAIN}, owner.home)
    (owner.home / "hop").symlink_to("dotfiles/zsh")
    good = {"absolute": owner.dotfiles / "zsh/rc", "folder": "zsh", "hops": "../hop/rc", "across": "../notes/a"}
    bad = {"out": "../outside", "up": "..", "secret": ".env", "binary": "picture", "loop": "loop", "gone": "nothing"}
    for name, target in (good | bad).items():
        (owner.dotfiles / name).symlink_to(target)
    seen = owner.refresh(owner.dotfiles, owner.home / "notes")
    place = seen.place(owner.dotfiles)
    assert {path.name for path in place.iterdir()} == {"zsh", *good}
    for name in good:
        assert not (place / name).readlink().is_absolute()
        assert (place / name).resolve(strict=True) == seen.place((owner.dotfiles / name).resolve())
    assert "across" not in owner.shown()


def test_stows_links_work_from_home_and_suggest_the_folder_that_they_lead_to(owner):
    owner.write(["zsh/.zshrc", "zsh/.netrc", "nvim/init.lua", "tmux/config"])
    owner.write([".config/own", ".parley/a", ".parley/b", "a", "b", "once/a"], owner.home)
    links = {".zshrc": "zsh/.zshrc", ".config/nvim": "nvim", ".config/tmux": "tmux"}
    for link, target in (links | {".netrc": "zsh/.netrc"}).items():
        (owner.home / link).symlink_to(owner.dotfiles / target)
    for number, target in enumerate([".parley/a", ".parley/b", "a", "b", "once/a"]):
        (owner.home / f".config/{number}").symlink_to(owner.home / target)
    alone = owner.refresh(owner.home / ".config")
    assert (alone.suggestions(), alone.home_links) == ([owner.dotfiles], {})
    both = owner.refresh(owner.home / ".config", owner.dotfiles)
    assert both.suggestions() == []
    assert both.home_links == {owner.home / link: owner.dotfiles / target for link, target in links.items()}


def test_shares_may_be_links_nested_repeated_or_missing(owner):
    owner.write(["a", "work/b", "work/open/c", "work/open/d.log", "sub/e", "sub/f"])
    (owner.home / "link").symlink_to("dotfiles")
    inner, sub, gone = owner.dotfiles / "work/open", owner.dotfiles / "sub", owner.home / "gone"
    seen = owner.refresh(inner, owner.home / "link", gone, owner.dotfiles, sub, hide=("/work", "*.log", "/sub/e"))
    assert (seen.shares, seen.missing) == ([inner, owner.dotfiles, sub], [gone])
    assert set(contents(seen.place(owner.dotfiles))) == {"a", "work", "work/open", "work/open/c", "sub", "sub/f"}


def test_odd_names_are_shown_and_matched(owner):
    names = ["new\nline", " space ", "-dash", "*", "é", "back\\slash", "#", "~", "%", ":(top)"]
    names += ["caf\udce9"] if sys.platform == "linux" else []
    owner.write([*names, *(f"{name}/{name}.log" for name in (f"in{name}" for name in names))])
    assert owner.shown(hide=("*.log",)) == set(names)


def test_a_tree_too_deep_to_copy_is_cut_off(owner, monkeypatch):
    owner.write(["top"])
    for name, depth in [("d", 300), ("long" * 50, 30)]:
        monkeypatch.chdir(owner.dotfiles)
        for _ in range(depth):
            Path(name).mkdir()
            os.chdir(name)
    assert list(owner.left_out().values()) == ["too deep"] * 2
    assert owner.shown() == {"top"}


def test_names_that_a_case_blind_disk_would_merge_are_kept_apart(owner):
    owner.write({"Docs/a": "", "notes": ""})
    if (owner.dotfiles / "docs").exists():
        assert owner.refresh(owner.home / "DOTFILES", owner.dotfiles).shares == [owner.dotfiles]
        return
    (owner.dotfiles / "docs").symlink_to("notes")
    owner.write(["ROOT"], owner.folder)  # how such a disk would answer for `root`
    assert mirror.Mirror(owner.folder).ignores_case
    assert owner.left_out(hide=("NOTES",)) == {
        "docs": "differs from another name only in case",
        "notes": "matches `hide`",
    }


@pytest.mark.parametrize(("limit", "value"), [("VIEW_FILES", 6), ("VIEW_BYTES", 30)])
def test_shares_past_a_limit_are_refused_before_anything_is_copied(owner, monkeypatch, limit, value):
    owner.write({"old/a": PLAIN}, owner.home)
    owner.refresh(owner.home / "old")
    monkeypatch.setattr(limits, limit, value)
    owner.write([*(f"vim/plugins/{number}/a" for number in range(6)), "zsh/a", "zsh/b"])
    owner.write({"photos/a": b"\0" * 100})
    with pytest.raises(view.TooLarge, match=r"are ~/dotfiles/vim \(\d+\), ~/dotfiles/zsh .*`hide`"):
        owner.refresh()
    assert "text\\n" not in owner.stored() and PLAIN not in owner.stored()
    assert owner.shown(hide=("vim*/",)) == {"zsh/a", "zsh/b"}


@pytest.mark.parametrize("pattern", ["", " ", "/", "!", "# a", "a\nb", "~/work", "./a", "../a", "[a", "a\\"])
def test_a_pattern_that_could_hide_nothing_is_refused(pattern):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        view.check_hide(pattern)


@pytest.mark.starts_process
def test_checking_patterns_does_not_load_the_redactor():
    program = (
        "import sys; from parley_cli.view import check_hide\n"
        "for pattern in 'work/', '*.sqlite', '!keep', '/a/**/b', '\\\\#a', 'é': check_hide(pattern)\n"
        "sys.exit('parley_cli.redaction' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
