import aiohttp

from tests.gate.forge import TOKEN, serve


async def lfs_batch(url, operation):
    batch = {"operation": operation, "objects": [{"oid": "abc", "size": 7}]}
    async with aiohttp.request("POST", f"{url}.git/info/lfs/objects/batch", json=batch) as response:
        return await response.json()


async def test_lfs_objects_are_forwarded_without_the_token_that_the_server_echoes(gate):
    answer = await lfs_batch(gate(), "upload")
    upload = answer["objects"][0]["actions"]["upload"]
    assert list(upload) == ["href"]
    assert TOKEN not in str(answer)
    async with aiohttp.request("PUT", upload["href"], data=b"content") as response:
        assert response.status == 200
    download = (await lfs_batch(gate("lib"), "download"))["objects"][0]["actions"]["download"]["href"]
    async with aiohttp.request("GET", download) as response:
        assert await response.read() == b"content"
    async with aiohttp.request("PUT", download, data=b"other") as response:
        assert response.status == 404
    assert "may only read" in (await lfs_batch(gate("lib"), "upload"))["message"]


async def test_lfs_storage_on_another_origin_gets_no_token(gate, forge):
    async with serve(forge.app) as storage:
        forge.lfs_origin = f"http://127.0.0.1:{storage}"
        download = (await lfs_batch(gate(), "download"))["objects"][0]["actions"]["download"]["href"]
        async with aiohttp.request("GET", download):
            assert forge.requests[-1] == ("GET", "/objects/abc", "")
