import json
import logging

from agentsession.domain.names import Key
from agentsession.process.logs import JsonFormatter


def test_a_log_record_is_one_line_of_json_with_its_session():
    record = logging.makeLogRecord({"msg": "two\nlines \ud800", "session": Key("team", "task")})
    [line] = JsonFormatter().format(record).encode().splitlines()
    assert json.loads(line).items() >= {"namespace": "team", "session": "task", "message": record.msg}.items()
