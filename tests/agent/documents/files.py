"""Small documents, for tests."""

import io

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def folder_of(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def pdf_of(*pages, password=None):
    """Each page is a list of lines."""
    writer = PdfWriter()
    font = _names({"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"})
    for lines in pages:
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        shown = " ".join(f"({line}) Tj 0 -14 Td" for line in lines)
        stream.set_data(f"BT /F1 12 Tf 50 750 Td {shown} ET".encode())
        page.replace_contents(stream)
        page[NameObject("/Resources")] = _names({"/Font": _names({"/F1": font})})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="RC4-128")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def _names(entries):
    return DictionaryObject(
        {NameObject(k): NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
    )
