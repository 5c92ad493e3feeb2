"""Sphinx settings for `make site`. The source folder is the project's root, so that the same
relative links work on the site, in JupyterLab and on a git host."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "Forecasting with LSTMs"
language = "en"
extensions = ["myst_nb"]
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "data/README.md",
    "docs/*.md",
    "notebooks/*.ipynb",
    "notebooks/exercises/*.ipynb",
]
exclude_patterns = [".*", "build", "output"]

nb_execution_mode = "off"
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_extra_path = ["index.html"]
html_copy_source = html_show_copyright = html_use_index = False
# Excerpts in search results are fetched, which a browser refuses for a site opened as files.
html_show_search_summary = False


def write_mathml(page: HTML5Translator, formula: nodes.Element) -> None:
    """Browsers draw MathML themselves; Sphinx's default would fetch MathJax from the internet."""
    page.body.append(tex2mathml(formula.astext(), as_block=isinstance(formula, nodes.math_block)))
    raise nodes.SkipNode


def add_solutions(app: Sphinx, page: str, source: list[str]) -> None:
    """List the solutions on the first page."""
    if page == root_doc:
        source[0] += "\n```{toctree}\n:caption: Solutions\n:glob:\n:maxdepth: 1\n\n"
        source[0] += "../notebooks/solutions/*\n```\n"


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    if app.tags.has("solutions"):
        include_patterns.append("notebooks/solutions/*.ipynb")
        app.connect("source-read", add_solutions)
