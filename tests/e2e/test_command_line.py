def test_version(either_gpuwheel):
    assert either_gpuwheel("--version").out.startswith("gpuwheel 0.")


def test_bad_usage_is_status_2_with_one_json_object(either_gpuwheel):
    result = either_gpuwheel("构建", "--json", status=2)
    assert result.json["schema"] == 1
    assert "unknown command `构建`" in result.err
