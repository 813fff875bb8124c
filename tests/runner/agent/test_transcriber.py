from unittest.mock import Mock

from agentsession.runner.agent.transcriber import Transcriber


def test_a_tool_call_is_shown_by_its_input_and_not_by_its_first_title():
    transcript = Mock(sanitize=lambda text, _: text)
    transcriber, call = Transcriber(transcript), {"sessionUpdate": "tool_call", "toolCallId": "1"}
    transcriber.handle_update(call | {"title": "bash", "status": "pending", "rawInput": {"cwd": "/repo"}})
    transcriber.handle_update(call | {"title": "ls", "status": "in_progress", "rawInput": {"command": "ls"}})
    transcript.interject.assert_called_once_with("tool", "ls")
