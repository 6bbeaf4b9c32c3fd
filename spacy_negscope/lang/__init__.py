"""What differs by language: where sentences end, affixes, function words, the bundled model."""

from functools import cache

from .en import ENGLISH
from .es import SPANISH
from .profile import Profile

PROFILES = {profile.code: profile for profile in (ENGLISH, SPANISH)}


@cache
def profile_of(code: str) -> Profile:
    return PROFILES.get(code) or Profile(code)
