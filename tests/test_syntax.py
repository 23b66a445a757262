import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funql
from funql.syntax import MAX_FORM_DEPTH, MAX_FORM_LENGTH, Binary, Call, Name, Number, Text

names = st.builds(
    Name,
    st.text(max_size=6) | st.sampled_from(["all", "year", "2004", "1st", "a_b", "é"]),
    st.sampled_from(["", "", "year", "number2"]),
    st.booleans(),
)
leaves = (
    names
    | st.builds(Text, st.text(max_size=8))
    | st.builds(Number, st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{1,3})?", fullmatch=True))
)
forms = st.recursive(
    leaves,
    lambda inner: (
        st.builds(Call, names, st.lists(inner, min_size=1, max_size=3).map(tuple))
        | st.builds(Binary, st.sampled_from(["+", "-", "*", "/", ">", "<=", "=", "!="]), inner, inner)
    ),
    max_leaves=10,
)


@settings(max_examples=400)
@given(forms)
def test_printing_then_parsing_is_the_identity(form):
    assert funql.parse(str(form)) == form


@pytest.mark.parametrize(
    ("text", "message", "column"),
    [
        ("card(all", "closing bracket is missing", 8),
        ("city(st louis, all)", "unexpected 'louis'", 8),
        ("city('athens, all)", "never closed", 5),
        ("card(all))", r"unexpected '\)'", 9),
    ],
)
def test_a_syntax_error_points_at_its_column(text, message, column):
    with pytest.raises(funql.FormSyntaxError, match=message) as error_info:
        funql.parse(text)
    assert str(error_info.value).splitlines()[2].index("^") == 2 + column


def test_the_limits_of_depth_and_length(olympics):
    def build_nested_form(depth):
        return "card(" + "first(" * (depth - 2) + "all" + ")" * (depth - 1)

    assert funql.run(build_nested_form(MAX_FORM_DEPTH), olympics).texts == ("1",)
    assert funql.explain(build_nested_form(MAX_FORM_DEPTH), olympics).count("first") == MAX_FORM_DEPTH - 2
    for text in (build_nested_form(MAX_FORM_DEPTH + 1), build_nested_form(10_000), "1+" * MAX_FORM_LENGTH + "1"):
        with pytest.raises(funql.FormSyntaxError, match="limit"):
            funql.parse(text)
