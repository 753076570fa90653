"""The view agrees with real git, and a repository cannot make it run anything or wait for ever."""

import os
import random
import shutil

import pytest

from parley_cli.view import git, patterns
from tests.cli.view.owner import PLAIN

pytestmark = pytest.mark.starts_process

NO_RULES = "git's rules cannot be read"


def not_ignored(owner, at=None):
    return set(owner.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", at=at).split("\0")[:-1])


def random_pattern(chance):
    globs = r"""
        a b c ab a.o B * * ** *** ? ?? a* *b *.o *a** [ab] [!a] [^b]* [a-c] []a] [[:upper:]] [[:alpha:]]b [a \a \* \#x
        #x \!x é ?? x\ y [a\-c] [\]a] [c-a] a[!x]b [[:punct:]]x
    """.replace("\\ ", "\\_").split()
    body = "/".join(chance.choices(globs, k=chance.choice([1, 1, 1, 2, 2, 3]))).replace("\\_", "\\ ")
    start = chance.choice(["", "", "", "!", "!", "/", "!/", " "])
    return start + body + chance.choice(["", "", "", "/", " ", "\r", "/ ", "\\ ", "\t", "\\"])


@pytest.mark.parametrize("seed", range(3))
def test_random_rules_leave_out_what_git_ignores(owner, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "a/b/", "a/b/c/", "b/", "b/a/", "x y/"]
    names = ["ab", "a.o", "B.", "C", "#x", "!x", "*", "é", "-", "]", "ab ", "n\nl"]
    owner.write([folder + name for folder in folders for name in names] + ["a/a", "b/b", "a/b/a"])
    owner.commit("a/b/c/a.o", "b/ab")
    for _ in range(int(os.environ.get("VIEW_ROUNDS", 25))):
        files = [*(f"{folder}.gitignore" for folder in folders[:3]), ".git/info/exclude", "../.config/git/ignore"]
        rules = {file: "\n".join(random_pattern(chance) for _ in range(chance.randrange(5))) for file in files}
        owner.write(rules)
        assert owner.shown() == not_ignored(owner), str(rules)


def test_stars_that_versions_of_git_read_differently_are_read_widely(owner):
    owner.write({".gitignore": "work**/notes", "work-a/notes": "", "work-a/b/notes": "", "notes": ""})
    assert owner.shown() == {".gitignore", "notes"}


def test_history_ignored_files_and_their_backups_are_absent(owner):
    owner.write({"deleted": PLAIN, ".gitignore": "\ufeff*.local\r\n", "kept.local": ""})
    owner.commit(".")
    owner.git("rm", "deleted")
    owner.write({"zshrc.local": PLAIN, "zshrc.local~": PLAIN, "sub/.env": PLAIN})
    assert owner.left_out() == {
        ".git": "version control",
        "zshrc.local": "ignored by git",
        "zshrc.local~": "ignored by git",
        "sub/.env": "holds secrets",
    }
    assert PLAIN not in owner.stored()
    owner.git("rm", "--cached", "kept.local")
    assert owner.shown() == {".gitignore"}


def test_the_owners_settings_count_with_or_without_a_repository(owner):
    owner.write(["a.mine", "b.local", "C.LOCAL", "d"])
    owner.write({".gitignore": "*.local"})
    owner.write(
        {".gitconfig": "[include]\npath = more", "more": "[core]\nexcludesFile = ~/ignore", "ignore": "*.mine"},
        owner.home,
    )
    assert owner.shown() == {".gitignore", "C.LOCAL", "d"}
    owner.git("init")
    owner.git("config", "core.ignoreCase", "true")
    assert owner.shown() == not_ignored(owner) == {".gitignore", "d"}
    owner.git("config", "core.excludesFile", os.devnull)
    assert owner.shown() == not_ignored(owner) == {".gitignore", "a.mine", "d"}


def test_a_submodule_and_a_worktree_have_their_own_say(owner):
    plugin, tree = owner.home / "plugin", owner.home / "tree"
    owner.write({".gitignore": "*.inner", "tracked.inner": ""}, plugin)
    owner.commit(".", at=plugin)
    owner.write({".gitignore": "*.outer", "tracked.outer": ""})
    owner.commit(".")
    owner.git("worktree", "add", tree)
    owner.git("submodule", "add", plugin, "sub")
    owner.write({".git/info/exclude": "*.excluded"})
    for top in (owner.dotfiles, owner.dotfiles / "sub", tree):
        owner.write(["a.inner", "a.outer", "a.excluded"], top)
    inner = {f"sub/{name}" for name in not_ignored(owner, owner.dotfiles / "sub")}
    assert inner == {"sub/.gitignore", "sub/tracked.inner", "sub/a.outer", "sub/a.excluded"}
    assert owner.shown() == not_ignored(owner) - {"sub"} | inner
    assert owner.shown(tree) == not_ignored(owner, tree) == {".gitignore", "tracked.outer", "a.inner"}


def test_a_repository_above_has_a_say_only_if_it_tracks_something_in_the_share(owner):
    owner.write({".gitignore": "*"}, owner.home)
    owner.write({"a": "", "b": "", "c.local": "", ".gitignore": "*.local\n!b"})
    owner.commit(".gitignore", at=owner.home)
    assert owner.shown() == {"a", "b", ".gitignore"}
    owner.commit("dotfiles/a", at=owner.home)
    assert owner.shown() == not_ignored(owner) == {"a"}


@pytest.mark.parametrize("kind", ["split", "version 4", "sha256", "sparse"])
def test_every_kind_of_index_is_read(owner, kind):
    owner.git("init", *(["--object-format=sha256"] if kind == "sha256" else []))
    owner.write({".gitignore": "*.local", "a.local": "", "far/b": ""})
    owner.commit(".")
    owner.write(["b.local"])
    if kind == "sparse":
        owner.git("sparse-checkout", "set", "--cone", "--sparse-index", "near")
    else:
        owner.git("update-index", "--split-index" if kind == "split" else "--index-version=4")
    assert owner.shown() - {"far/b"} == {".gitignore", "a.local"}


def test_yadm_has_a_say_and_what_it_encrypts_is_absent(owner):
    repository = owner.home / ".local/share/yadm/repo.git"
    repository.mkdir(parents=True)
    owner.git("init", "--bare", repository)
    owner.write(["a", "a.local", "tracked.local", "vpn/work.conf", "vpn/README", "mail/deep/b", "sub/vpn/c"])
    owner.write({"info/exclude": "*.local"}, repository)
    encrypt = "# mine\n!dotfiles/vpn/README\ndotfiles/vpn/*\ndotfiles/mail\n"
    owner.write({".config/yadm/encrypt": encrypt}, owner.home)
    assert owner.shown() == {"a", "a.local", "tracked.local", "vpn/README", "sub/vpn/c"}
    owner.git(f"--git-dir={repository}", f"--work-tree={owner.home}", "add", "-f", "tracked.local")
    assert owner.shown() == {"a", "tracked.local", "vpn/README", "sub/vpn/c"}


@pytest.mark.parametrize("place", [".cfg", ".config/dotfiles.git", ".local/share/dots"])
def test_a_bare_repository_for_home_has_a_say_where_it_tracks_something(owner, place):
    zsh = owner.home / ".config/zsh"
    owner.write(["rc", "tracked.local", "a.local", "a.excluded", "work"], zsh)
    owner.write({".gitignore": "*.local", "other": "", "dotfiles/a.local": ""}, owner.home)
    for name, tracked in [(".another", ["other"]), (place, [zsh / "rc", zsh / "tracked.local"])]:
        owner.git("init", "--bare", owner.home / name)
        owner.git(f"--git-dir={name}", "--work-tree=.", "add", "-f", *tracked, at=owner.home)
    owner.write({".gitattributes": "work filter=git-crypt", f"{place}/info/exclude": "*.excluded"}, owner.home)
    owner.write({"mirror.git/HEAD": "", "mirror.git/objects/a": "", "mirror.git/config": "[damaged"}, owner.home)
    assert owner.shown(zsh) == {"rc", "tracked.local"}
    assert owner.shown() == {"a.local"}
    owner.write(["work"], owner.home)
    assert owner.refresh(owner.home / "work").only_named == {owner.home / "work": ["kept encrypted in git"]}


def test_each_of_vcshs_repositories_has_a_say_and_what_any_tracks_is_shown(owner):
    owner.write(["vim/rc", "vim/tracked.local", "vim/a.local", "zsh/rc", "zsh/work", "zsh/private", "untracked"])
    rules = {
        ".gitignore.d/vim": "*.local",
        ".gitignore.d/zsh": "private\nrc",
        ".gitattributes.d/zsh": "work filter=crypt",
    }
    owner.write(rules, owner.home)
    for name, tracked in {"vim": ["vim/rc", "vim/tracked.local"], "zsh": ["zsh/rc", "zsh/work"]}.items():
        owner.git("init", "--bare", folder := owner.home / f".config/vcsh/repo.d/{name}.git")
        settings = {"bare": "false", "worktree": "../../../.."}
        settings |= {"excludesfile": f".gitignore.d/{name}", "attributesfile": f".gitattributes.d/{name}"}
        for key, value in settings.items():
            owner.git(f"--git-dir={folder}", "config", f"core.{key}", value)
        owner.git(f"--git-dir={folder}", "add", "-f", *tracked)
    assert owner.shown() == {"vim/rc", "vim/tracked.local", "zsh/rc", "untracked"}
    owner.git(f"--git-dir={folder}", "rm", "--cached", "zsh/rc")
    assert "zsh/rc" not in owner.shown()


@pytest.mark.parametrize("place", [".dots.git", ".dots/.git"])
@pytest.mark.parametrize("work_tree", ["", "dotfiles", "dotfiles/zsh"], ids=["above", "the share", "inside"])
def test_a_repository_has_a_say_in_the_work_tree_that_its_settings_name(owner, place, work_tree):
    owner.write(["zsh/rc", "zsh/tracked.local", "zsh/a.local", "zsh/work"])
    owner.git("init", "--bare", folder := owner.home / place)
    owner.write({"info/exclude": "*.local", "info/attributes": "work filter=git-crypt"}, folder)
    owner.git(f"--git-dir={folder}", "config", "core.bare", "false")
    owner.git(f"--git-dir={folder}", "config", "core.worktree", owner.home / work_tree)
    owner.git(f"--git-dir={folder}", "add", "-f", "rc", "tracked.local", at=owner.dotfiles / "zsh")
    assert owner.shown() == {"zsh/rc", "zsh/tracked.local"}


def keep_elsewhere(owner, name, work_tree, tracked, **rules):
    """A repository that git would not find from its work tree. `rules` are the files that its settings name."""
    owner.git("init", "--bare", folder := owner.home / name)
    owner.write(rules, folder)
    for key, value in {"bare": "false", "worktree": work_tree, **{key: folder / key for key in rules}}.items():
        owner.git(f"--git-dir={folder}", "config", f"core.{key}", value)
    owner.git(f"--git-dir={folder}", "add", "-f", *tracked)


@pytest.mark.parametrize("names", [(".a.git", ".b.git"), (".b.git", ".a.git")])
@pytest.mark.parametrize("work_tree", ["", "dotfiles", "dotfiles/zsh"], ids=["above", "the share", "inside"])
def test_one_repositorys_exception_does_not_show_what_another_ignores_or_encrypts(owner, names, work_tree):
    owner.write(["zsh/rc", "zsh/env", "zsh/work", "zsh/a.local", "zsh/sample.local"])
    strict = {"excludesfile": "*.local\n!sample.local", "attributesfile": "work filter=crypt"}
    lax = {"excludesfile": "!*.local", "attributesfile": "* -filter"}
    keep_elsewhere(owner, names[0], owner.home / work_tree, [owner.dotfiles / "zsh/rc"], **strict)
    keep_elsewhere(owner, names[1], owner.home / work_tree, [owner.dotfiles / "zsh/env"], **lax)
    assert owner.shown() == {"zsh/rc", "zsh/env", "zsh/sample.local"}


@pytest.mark.parametrize("share", ["", "zsh", "zsh/deep"])
def test_a_work_tree_with_no_dot_git_does_not_end_the_say_of_the_repository_around_it(owner, share):
    owner.write(["rc", "outer.bak", "inner.local", "work", "a.local", "a.bak"], deep := owner.dotfiles / "zsh/deep")
    owner.write({".gitignore": "*.local", ".gitattributes": "work filter=git-crypt"})
    owner.commit(deep / "outer.bak", deep / "work")
    keep_elsewhere(owner, ".zsh.git", deep.parent, [deep / "rc", deep / "inner.local"], excludesfile="*.bak")
    shown = {name.rpartition("/")[2] for name in owner.shown(owner.dotfiles / share)}
    assert shown - {".gitignore", ".gitattributes"} == {"rc", "outer.bak", "inner.local"}


@pytest.mark.parametrize(("typed", "on_disk"), [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
def test_on_macos_a_pattern_matches_either_form_of_an_accent(owner, monkeypatch, typed, on_disk):
    monkeypatch.setattr(patterns, "COMPOSES", True)
    share = owner.dotfiles / on_disk
    owner.write([f"{on_disk}.{kind}" for kind in ("ignored", "hidden", "sealed", "open")], share)
    owner.commit(f"{on_disk}/{on_disk}.open")
    owner.write({".gitignore": f"{typed}.ignored\n{typed}.open", ".gitattributes": f"{typed}.sealed filter=crypt"})
    assert owner.shown(share, hide=(f"{typed}.hidden",)) == {f"{on_disk}.open"}


def test_what_git_crypt_and_transcrypt_encrypt_is_absent(owner):
    attributes = """
        [attr]sealed filter=git-crypt diff=git-crypt
        vault/** filter=git-crypt diff=git-crypt
        vault/README !filter !diff
        *.work\tfilter=git-crypt-work
        "with space" filter=crypt merge=crypt
        by-macro sealed
        *.psd filter=lfs
        # a filter=crypt
    """
    names = ["vault/deep/a", "vault/README", "sub/a.work", "sub/open.work", "with space", "by-macro", "a.psd", "a", "b"]
    owner.write(names)
    owner.git("init")
    owner.write({".gitattributes": attributes, "sub/.gitattributes": "open.work -filter"})
    owner.write({".git/info/attributes": "b filter=crypt", ".git/git-crypt/keys/default": PLAIN})
    said = owner.git("check-attr", "-z", "filter", *names).split("\0")
    encrypted = {name for name, value in zip(said[::3], said[2::3], strict=False) if "crypt" in value}
    assert len(encrypted) == 5
    owner.write(["b~"])
    assert owner.left_out() == dict.fromkeys([*encrypted, "b~"], "kept encrypted in git") | {".git": "version control"}
    assert owner.shown(owner.dotfiles / "vault") == {"README"}
    assert PLAIN not in owner.stored()


def test_a_git_folder_is_left_out_under_any_name(owner):
    bare = owner.home / ".dotfiles"
    for folder in (bare, owner.dotfiles / "backup"):
        owner.git("init", "--bare", folder)
    assert owner.left_out() == {"backup": "version control"}
    assert owner.refresh(bare, bare / "hooks").shares == []


def test_a_repositorys_settings_run_nothing(owner, monkeypatch):
    ran, script = owner.home / "ran", owner.dotfiles / "git"
    owner.write({"git": f"#!/bin/sh\n: > '{ran}'\n", ".gitignore": "*.local", "a.local": "", "far/b": ""})
    script.chmod(0o755)
    owner.commit(".")
    owner.git("sparse-checkout", "set", "--cone", "--sparse-index", "near")
    owner.write({".gitattributes": "* filter=x diff=x", "b.local": ""})
    for hook in ("post-index-change", "reference-transaction"):
        shutil.copy(script, owner.dotfiles / ".git/hooks" / hook)
    owner.write({".git/more": f"[core]\nfsmonitor = {script}\npager = {script}\n[filter.x]\nclean = {script}"})
    with (owner.dotfiles / ".git/config").open("a") as config:
        config.write(
            "[include]\npath = more\n[extensions]\npartialClone = origin\n"
            f'[remote "origin"]\nurl = {owner.home}\npromisor = true\nuploadpack = {script}\n'
        )
    owner.git("status")
    ran.unlink()  # git itself does run them
    for objects in (owner.dotfiles / ".git/objects").glob("??"):
        shutil.rmtree(objects)
    monkeypatch.chdir(owner.dotfiles)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    assert owner.shown() == {"git", ".gitignore", ".gitattributes", "a.local"}
    assert not ran.exists()


@pytest.mark.parametrize(
    "name", [".gitignore", ".gitattributes", ".git/index", ".git/info/exclude", ".git/HEAD", ".git/config"]
)
def test_a_pipe_in_place_of_rules_neither_hangs_nor_shows_more(owner, monkeypatch, name):
    owner.write({".gitignore": "*.local", ".gitattributes": "", "a.local": PLAIN})
    owner.commit()
    (owner.dotfiles / name).unlink()
    os.mkfifo(owner.dotfiles / name)
    if name == ".git/config":
        monkeypatch.setattr(git, "PATIENCE", 0.2)
    assert NO_RULES in owner.left_out().values()
    assert PLAIN not in owner.stored()


@pytest.mark.parametrize("name", ["index", "config"])
@pytest.mark.parametrize("share", ["", "sub"])
def test_a_damaged_repository_shows_no_more(owner, name, share):
    owner.write({".gitignore": "*.local", "sub/a": "", "sub/a.local": PLAIN})
    owner.commit()
    owner.write({f".git/{name}": "[damaged" * 20})
    assert NO_RULES in owner.left_out(owner.dotfiles / share).values()
    assert PLAIN not in owner.stored()


def test_another_users_repository_keeps_its_rules(owner):
    owner.write({"a": "", "a.local": PLAIN, "tracked.local": "", "../ignore": "*.local"})
    owner.commit("tracked.local")
    owner.git("config", "core.excludesFile", owner.home / "ignore")
    if os.geteuid() == 0:  # only root can give a file away
        for path in (owner.dotfiles, *owner.dotfiles.rglob("*")):
            os.chown(path, 12345, 12345)
    assert owner.shown() == {"a", "tracked.local"}


def test_without_git_a_repository_is_left_out_and_a_plain_folder_serves(owner, monkeypatch):
    owner.write({".gitignore": "*.local", "a.local": "", "repository/a": ""})
    owner.commit(at=owner.dotfiles / "repository")
    monkeypatch.setenv("PATH", str(owner.home))
    assert owner.left_out() == {"a.local": "ignored by git", "repository": "git is not installed"}


def test_a_pattern_cannot_make_matching_slow(owner):
    owner.write({".gitignore": "*a" * 40 + "b\n" + "**/a/" * 30 + "b", "a" * 200: "", "a/" * 60 + "c": ""})
    assert len(owner.shown()) == 3
