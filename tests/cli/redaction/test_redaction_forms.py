"""Many services' tokens and many tools' files. Each secret is put together here, to keep scanners quiet."""

import base64
import random
import re
import string
from pathlib import Path

import pytest

from parley_cli.redaction import redact, shapes


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("¶", "\n") for line in lines if not line.startswith("#")]


FORMS = dict(line.split(" | ", 1) for line in lines_of("secret_forms.txt"))
SECRETS = {
    "§": "kV3mq8" + "Zr2xTb",
    "¤": random.Random(1).randbytes(16).hex(),
    "±": base64.b64encode(random.Random(2).randbytes(32)).decode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_secret_goes_from_where_a_tool_keeps_it(form):
    [(sign, secret)] = [(sign, secret) for sign, secret in SECRETS.items() if sign in form]
    for saved in (form, f"```\n{form}\n```", f"{form}\n".replace("\n", "\r\n")):
        text, count = redact(saved.replace(sign, secret), ())
        assert count == 1
        assert secret[:6] not in text
        assert secret[-6:] not in text
        assert text[:4] == saved[:4]
        assert redact(text, ()) == (text, 0)


@pytest.mark.parametrize(
    "name",
    [
        *("pgpass", "curl", "curlrc", "netrc default", "msmtp", "isync", "mysql", "maven", "wpa_supplicant"),
        *("MCP args", "MCP args in YAML", "Makefile", "shell key", "elisp", "sshpass", "git sendemail"),
    ],
)
def test_a_plain_word_goes_where_the_place_leaves_no_doubt(name):
    text, count = redact(FORMS[name].replace("§", "swordfish"), ())
    assert count == 1
    assert "swordfish" not in text


@pytest.mark.parametrize("text", lines_of("ordinary_forms.txt"))
def test_a_near_miss_is_untouched(text):
    assert redact(text, ()) == (text, 0)


# {a40} stands for 40 letters and digits. h is hex, l lower case, u upper case, d digits and w letters.
TOKENS = """
Parley token: parley_{a20}-{a10}_{a11}
private key: LS0tLS1CRUdJTiBSU0EgUFJJVkFU{a200}
OpenRouter key: sk-or-v1-{h64}
Langfuse key: sk-lf-{h8}-{h4}-{h4}-{h4}-{h12}
Groq key: gsk_{a52}
xAI key: xai-{a80}
Perplexity key: pplx-{a48}
Cerebras key: csk-{l48}
Together key: tgp_v1_{a20}-{a22}
Fireworks key: fw_{a24}
NVIDIA key: nvapi-{a30}_{a33}
Replicate token: r8_{a37}
LangSmith key: lsv2_pt_{h32}_{h10}
Pinecone key: pcsk_{a6}_{a63}
Tavily key: tvly-dev-{a32}
GitLab token: glrt-{a20}
Atlassian token: ATATT3{a177}={u8}
Sourcegraph token: sgp_{h16}_{h40}
Sonar token: squ_{h40}
CircleCI token: CCIPAT_{a22}_{h40}
Buildkite token: bkua_{h40}
RubyGems key: rubygems_{h48}
crates.io token: cio{a32}
NuGet key: oy2{l43}
Clojars token: CLOJARS_{h60}
Docker token: dckr_pat_{a27}
Artifactory token: AKCp{a69}
Azure secret: {a3}8Q~{a34}
Alibaba key: LTAI{a20}
DigitalOcean token: dop_v1_{h64}
Fly.io token: fm2_{a200}
Heroku token: HRKU-{a60}
Netlify token: nfp_{a36}
Supabase key: sbp_{h40}
PlanetScale token: pscale_pw_{a43}
Databricks token: dapi{h32}-2
OpenShift token: sha256~{a43}
Tailscale key: tskey-auth-{a17}-{a33}
Terraform token: {a14}.atlasv1.{a67}
Pulumi token: pul-{h40}
Vault token: hvs.{a95}
Doppler token: dp.st.dev.{a43}
1Password key: A3-{u6}-{u6}-{u5}-{u5}-{u5}-{u5}
Telegram token: {d10}:AA{a33}
Matrix token: syt_{a4}_{w20}_{a6}
Twilio key: SK{h32}
SendGrid key: SG.{a22}.{a43}
Brevo key: xkeysib-{h64}-{a16}
Mailchimp key: {h32}-us12
Square token: sq0atp-{a22}
Shopify token: shpat_{h32}
Notion token: ntn_{d11}{a35}
Linear key: lin_api_{a40}
Airtable token: pat{a14}.{h64}
Figma token: figd_{a40}
Dropbox token: sl.{a135}
Postman key: PMAK-{h24}-{h34}
Sentry token: sntryu_{h64}
Grafana token: glsa_{a32}_{h8}
New Relic key: NRAK-{u27}
Dynatrace token: dt0c01.{u24}.{u64}
"""
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + string.digits,
    "d": string.digits,
    "w": string.ascii_letters,
}
SHAPES = [line.split(": ") for line in TOKENS.strip().splitlines()]


def token_like(shape, seed=0):
    chance = random.Random(f"{shape}{seed}")
    return re.sub(r"\{(\w)(\d+)}", lambda run: "".join(chance.choices(ALPHABETS[run[1]], k=int(run[2]))), shape)


@pytest.mark.parametrize(("kind", "shape"), SHAPES)
def test_a_bare_token_goes_whole(kind, shape):
    for seed, frame in enumerate(["@", "Your login is @, so keep it.", "`@`", "A_TOKEN=@"] * 5):
        token = token_like(shape, seed)
        assert redact(frame.replace("@", token), ()) == (frame.replace("@", f"[redacted: {kind}]"), 1)


def test_the_manual_names_every_service():
    manual = (Path(__file__).parents[3] / "docs/sandbox.md").read_text(encoding="utf-8")
    assert [kind for kind in shapes.TOKENS if kind.rsplit(" ", 1)[0] not in manual] == []
