import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from hub.connectors.sso.claims import GOOGLE, checked_claims, needs_userinfo, vouched_by
from hub.connectors.sso.provider import Discovery, keys_url
from hub.errors import Forbidden

ENTRA = "https://login.microsoftonline.com/9122040d/v2.0"
OKTA = "https://acme.okta.com"


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def check(key, issuer=OKTA, signer=None, algorithm="RS256", **changes):
    now = int(time.time())
    claims = {"iss": issuer, "sub": "1", "aud": "hub", "iat": now, "exp": now + 60, "nonce": "n"}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    signer = None if algorithm == "none" else signer or key
    token = jwt.encode(claims, signer, algorithm, {"kid": "new"})
    # As Entra ID publishes them: several, and with no `alg`.
    public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)
    return checked_claims(token, [{"kid": "old"}, public | {"kid": "new"}], issuer, "hub", "n")


def test_a_good_token_passes_with_either_of_googles_issuers(key):
    assert check(key)["sub"] == check(key, GOOGLE, iss="accounts.google.com")["sub"] == "1"


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://acme.okta.co"},
        {"iss": "accounts.google.com"},
        {"aud": "other"},
        {"aud": ["hub", "other"], "azp": "other"},
        {"aud": ["hub", "other"]},
        {"exp": 1},
        {"exp": None},
        {"nonce": "other"},
        {"nonce": None},
        {"sub": ""},
        {"algorithm": "none"},
        {"algorithm": "HS256", "signer": "s" * 32},
    ],
    ids=str,
)
def test_a_faulty_token_is_refused(key, fault):
    with pytest.raises(Forbidden):
        check(key, **fault)


def test_a_token_signed_by_someone_else_is_refused(key):
    with pytest.raises(Forbidden, match="signature"):
        check(key, signer=rsa.generate_private_key(65537, 2048))


@pytest.mark.parametrize(
    ("issuer", "claims", "trusted"),
    [
        (OKTA, {"email_verified": True}, True),
        (OKTA, {"email_verified": "false"}, False),
        (OKTA, {}, False),
        ("https://acme.fusionauth.io", {"email_verified": True, "tid": "1"}, True),
        ("https://9122040d.ciamlogin.com/9122040d/v2.0", {"email_verified": True}, False),
        (OKTA, {"email_verified": True, "email": "\N{KELVIN SIGN}im@acme.example"}, False),
        (ENTRA, {"email_verified": True}, False),
        (ENTRA, {"xms_edov": False}, False),
        (ENTRA, {"xms_edov": True}, True),
        (ENTRA, {"xms_edov": "1"}, True),
        (GOOGLE, {"email_verified": True}, False),
        (GOOGLE, {"email_verified": "true", "hd": "acme.example"}, True),
        (GOOGLE, {"email_verified": True, "email": "kim@gmail.com"}, True),
    ],
)
def test_an_address_counts_only_where_the_provider_vouches_for_it(issuer, claims, trusted):
    claims = {"sub": "1", "email": "Kim@acme.example"} | claims
    expected = claims["email"].lower() if trusted else None
    assert vouched_by(issuer, claims).verified_email == expected


def test_only_a_thin_token_needs_userinfo():
    assert needs_userinfo(OKTA, {"email": "a@b.c"})
    assert not needs_userinfo(OKTA, {"email": "a@b.c", "email_verified": False})
    assert not needs_userinfo(ENTRA, {})


def test_an_audience_may_be_a_list(key):
    assert check(key, aud=["hub"]) and check(key, aud=["hub", "other"], azp="hub")


@pytest.mark.parametrize(("issuer", "query"), [(ENTRA, "?appid=hub"), (OKTA, "")])
def test_entra_id_is_asked_for_the_applications_own_keys(issuer, query):
    keys = f"{issuer}/keys"
    found = Discovery(issuer=issuer, authorization_endpoint="", token_endpoint="", jwks_uri=keys)
    assert keys_url(found, "hub") == keys + query
