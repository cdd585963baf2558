from datetime import UTC, datetime, timedelta

import pytest

from webhook.certificates import x509
from webhook.certificates.rotation import Material, Plan, advance

START = datetime(2030, 1, 1, tzinfo=UTC)
PLAN = Plan(["podfit.podfit-system.svc"], timedelta(days=300), timedelta(days=90))


def fresh():
    return advance(Material(), PLAN, START, settled=False)


def is_trusted(leaf, authorities, now):
    valid = (ca for ca in authorities if ca.not_valid_after_utc > now)
    return leaf.not_valid_after_utc > now and any(x509.is_issued_by(leaf, ca) for ca in valid)


def test_sound_material_is_stored_whole_and_left_alone():
    material = fresh()
    stored = material.as_data()
    assert sorted(stored) == ["ca.crt", "ca.key", "tls.crt", "tls.key"]
    assert (
        advance(Material.read(stored), PLAN, START + timedelta(days=59), settled=True).as_data()
        == stored
    )


def test_over_years_each_leaf_is_trusted_by_the_bundle_before_and_after_it():
    material, signers = fresh(), set()
    for day in range(1, 1000):
        now = START + timedelta(days=day)
        before, material = material, advance(material, PLAN, now, settled=True)
        assert is_trusted(material.leaf.certificate, before.trusted, now)
        assert is_trusted(before.leaf.certificate, material.trusted, now)
        assert len(material.trusted) <= 2
        signers.add(material.signer.certificate)
    assert len(signers) == 5


def test_a_new_ca_signs_nothing_until_the_registrations_have_settled():
    now = START + timedelta(days=201)
    material = advance(fresh(), PLAN, now - timedelta(days=2), settled=True)
    widened = advance(material, PLAN, now, settled=True)
    assert len(widened.trusted) == 2
    assert advance(widened, PLAN, now, settled=False).leaf == material.leaf
    switched = advance(widened, PLAN, now, settled=True)
    assert x509.is_issued_by(switched.leaf.certificate, widened.signer.certificate)


@pytest.mark.parametrize("key", ["ca.crt", "ca.key", "tls.crt", "tls.key"])
def test_a_damaged_part_is_made_again(key):
    mended = advance(Material.read({**fresh().as_data(), key: b"junk"}), PLAN, START, settled=False)
    assert is_trusted(mended.leaf.certificate, mended.trusted, START)
