"""An expert changes the rules of a real server, in a browser."""

import pytest
from playwright.sync_api import expect

from sinterwise.web.workbench.line_merge import merge_lines
from sinterwise.workflows.rules.draft import read_draft, save_draft, with_thresholds
from tests.server.strands import models
from tests.web.served import EXPERT
from tests.web.strands import MARKUP, NORMAL_M, burning


def opened(tab, plant):
    page = tab.open(plant.url, f"rules?strand={plant.name}")
    page.on("dialog", lambda question: question.accept())
    tab.sign_in(EXPERT)
    expect(page.locator("#standing")).to_have_text("These are the live rules.")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_an_edited_threshold_to_live_rules_and_back(tab, plants):
    plant = plants["edited"]
    folder, first = plant.folder, plant.folder.rules.live()
    plant.send([burning(folder, NORMAL_M)] * 30)
    page = opened(tab, plant)

    page.locator('[name="btt_low"]').fill("345")
    expect(page.locator("#thresholds label", has_text="btt_low")).to_contain_text("live: 320")
    expect(page.locator("#apply button")).to_be_disabled()
    press(page, "Check")
    expect(page.locator("#effect tr").nth(1)).to_contain_text("30 min: normal → under-burning")
    expect(page.locator("#proofs")).to_contain_text("The check passed")
    expect(page.locator("#differences")).to_contain_text("btt_low was 320, and is now 345")
    shapes = page.locator("#new-map").evaluate("chart => chart.layout.shapes")
    assert min(shape["y0"] for shape in shapes if shape["fillcolor"] == "#ffffff") == 345
    assert not folder.draft_differs()

    page.get_by_label("Why the rules change").fill(MARKUP)
    press(page, "Apply")
    expect(page.locator("#standing")).to_contain_text("are live.")
    newest = folder.rules.history()[-1]
    assert (newest.by, newest.note) == (EXPERT, MARKUP)
    assert folder.rule_texts() == with_thresholds(folder.rule_texts(first), {"btt_low": 345})
    # No sample has come since.
    in_force = page.locator(".versions tr", has_text="in force")
    expect(in_force).to_contain_text(MARKUP)
    expect(page.locator("img, b:text-is('bold'), b:text-is('Ana')")).to_have_count(0)

    press(page, "Restore")
    expect(in_force).to_contain_text(first)
    assert folder.rules.history()[-1].by == EXPERT


def test_a_model_that_is_trained_while_no_samples_arrive_is_shown_in_force(tab, plants):
    plant = plants["trained"]
    plant.send([burning(plant.folder, NORMAL_M)] * 3)
    page = plant.open(tab, "expert")
    in_force = page.locator('[data-panel="versions"] tr', has_text="in force")
    expect(in_force).to_have_count(1)
    version = plant.folder.publish_models(models(), "trained at night")
    expect(in_force.last).to_contain_text(version)


def test_errors_stand_at_their_line_and_no_editor_overwrites_another(tab, plants):
    tab.expect_refusals()
    folder = plants["shared"].folder
    page = opened(tab, plants["shared"])
    text = folder.rule_texts()["state.yaml"]
    line = text[: text.index("when: not_burnt_through")].count("\n") + 1

    press(page, "state.yaml")
    page.locator("textarea").fill(text.replace("when: not_burnt_through", "when: not_burned"))
    press(page, "Check")
    page.get_by_role("button", name=f"state.yaml, line {line}").click()
    expect(page.locator("#gutter .wrong")).to_have_text(str(line))
    expect(page.locator("#at-line")).to_contain_text("not_burned")
    expect(page.locator("#apply button")).to_be_disabled()
    page.locator("textarea").fill(text)

    press(page, "Thresholds")
    page.locator('[name="btt_low"]').fill("310")
    page.locator('[name="btt_hot"]').fill("370")
    draft = read_draft(folder)
    theirs = save_draft(folder, with_thresholds(draft.texts, {"btt_hot": 380}), seen=draft.version)
    # The session ends too, and takes no edit with it.
    press(page, "Sign out")
    press(page, "Save the draft")
    tab.give_password(EXPERT)
    expect(page.locator("#conflict")).to_contain_text("someone else has changed the draft")
    assert read_draft(folder) == theirs

    page.locator("#merge").click()
    expect(page.locator("#standing")).to_contain_text("Theirs stay. Yours were: btt_hot: 370")
    press(page, "Save the draft")
    expect(page.locator("#standing")).to_have_text("This draft is saved, but not live.")
    assert read_draft(folder).texts == with_thresholds(theirs.texts, {"btt_low": 310})


@pytest.mark.parametrize(
    ("mine", "theirs", "merged", "left_out"),
    [
        ("a B c", "a b c d", "a B c d", []),
        ("a c", "z a b c", "z a c", []),
        ("a B c", "a B c", "a B c", []),
        ("A B c", "a X c", "A X c", ["B"]),
        ("a b c mine", "a b c theirs", "a b c theirs", ["mine"]),
    ],
)
def test_merging_lines(mine, theirs, merged, left_out):
    texts = (text.replace(" ", "\n") for text in ("a b c", mine, theirs))
    assert merge_lines(*texts) == (merged.replace(" ", "\n") + "\n", left_out)
