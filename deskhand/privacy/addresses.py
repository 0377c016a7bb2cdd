"""Finds e-mail addresses in a decoded text."""

from collections.abc import Iterator

from deskhand.privacy.characters import LETTER, MAILBOX, OTHER_LETTER
from deskhand.privacy.contacts import public_contacts
from deskhand.privacy.lazy import pattern

LONGEST_OTHER_MAILBOX = 12

_CHINESE_ENDINGS = "中国|中國|公司|网络|網絡|网址|商城|在线|集团|香港|台湾|台灣|澳門|新加坡|广告|我爱你"
# A Latin domain is tried first, so that it does not run on into the Chinese after it.
_DOMAIN = pattern(
    rf"@(?![1-4]x\.(?:png|jpe?g|webp))(?:(?:[{LETTER}0-9-]{{1,63}}+\.){{1,6}}[{LETTER}]{{2,24}}"
    rf"|(?:[{LETTER}{OTHER_LETTER}0-9-]{{1,63}}+\.){{1,6}}?(?:[{LETTER}]{{2,24}}(?:\.[a-z]{{2,3}})?|{_CHINESE_ENDINGS}))"
)
_MAILBOX_REVERSED = pattern(rf"[{MAILBOX}]{{0,63}}[{LETTER}0-9_]")
_OTHER_MAILBOX_REVERSED = pattern(rf"[{OTHER_LETTER}._-]{{0,{LONGEST_OTHER_MAILBOX - 1}}}[{OTHER_LETTER}]")
# Chinese has no space to show where a mailbox starts, so the words that lead up to one do.
_LEAD_IN = pattern(r".*(?:邮箱|郵箱|邮件|郵件|地址|联系|聯繫|[是为為给給到至和或])(?=\w.)")


def find_addresses(text: str, position: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each address from `position` on."""
    # From the @ outwards: looking for the mailbox first would try every word.
    for domain in _DOMAIN.finditer(text, position):
        at = domain.start()
        backwards = text[max(position, at - 64) : at][::-1]
        if mailbox := _MAILBOX_REVERSED.match(backwards):
            start = at - mailbox.end()
            # In `q=write+to+help@shop.com` the pluses are spaces. For any other address, more is masked.
            word = text.rfind("+", start, at) + 1
            if (
                word
                and text.endswith(("=", "+"), 0, start)
                and text[word : domain.end()] in public_contacts()
            ):
                start = word
        elif mailbox := _OTHER_MAILBOX_REVERSED.match(backwards):
            start = at - mailbox.end()
            if lead_in := _LEAD_IN.match(text, start, at):
                start = lead_in.end()
        else:
            continue
        position = domain.end()
        yield start, position
