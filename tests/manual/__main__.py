"""`make docs`: writes the reference's tables again, from the declarations in the code."""

from tests.manual.pages import PAGES, ROOT, filled

for page in PAGES:
    if (text := filled(page)) != page.read_text():
        page.write_text(text)
        print("wrote", page.relative_to(ROOT))
