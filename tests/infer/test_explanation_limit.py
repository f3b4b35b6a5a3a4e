def test_a_list_of_explanations_past_the_limit_is_refused(cli):
    code, _, message = cli("query", "alarm", "--explain", 10**9)
    assert code == 1
    assert "the limit is" in message


def test_asking_for_more_explanations_than_exist_gives_them_all(cli):
    assert cli("query", "cancer", "--explain", 10**9)[:2] == cli("query", "cancer", "--explain", 32)[:2]
