from sinterwise.errors import did_you_mean


def test_a_number_without_its_leading_zero_is_still_that_number():
    boxes = [f"box{box:02d}_temp" for box in range(1, 29)]
    assert did_you_mean("Box5_temp", boxes) == 'did you mean "box05_temp"?'
    assert did_you_mean("box20_tmp", boxes) == 'did you mean "box20_temp"?'
