"""A licence as the Hugging Face Hub spells it. The Hub refuses a card with an id that is not on its list."""

import re

#: Those of its ids that data sets commonly have.
_KNOWN = re.compile(
    r"mit|apache-2\.0|bsd(-[23]-clause)?|gpl(-[23]\.0)?|[al]gpl-3\.0|mpl-2\.0|unlicense|openrail|other|unknown"
    r"|cc|cc0-1\.0|cc-by(-sa|-nc|-nc-sa|-nc-nd)?-[34]\.0|cc-by-nd-4\.0|odbl|odc-by|pddl|c-uda"
    r"|cdla-(sharing-1|permissive-[12])\.0"
)


def hub_licence(name: str, warnings: list[str]) -> str:
    spelt = "-".join(name.lower().split())
    # SPDX has these endings where the Hub has none.
    if _KNOWN.fullmatch(short := re.sub(r"(?<=gpl-\d\.0)-only$|(?<=odbl|c-by|pddl|-uda)-1\.0$", "", spelt)):
        return short
    warnings.append(
        f"the Hugging Face Hub may refuse the licence {spelt!r}; it takes ids such as mit or other"
    )
    return spelt
