"""The many names that logs give to the same things. To read one more, add it here."""

import re
from functools import lru_cache
from typing import Any

from annotator.importers.values import EMPTY

_LONGEST_WORD = 60


@lru_cache(maxsize=4096)
def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def word(text: Any) -> str:
    """The same for `toolCall`, `tool_call` and `Tool-Call`; "" for what is no word."""
    return _letters(text) if isinstance(text, str) and len(text) < _LONGEST_WORD else ""


class Spellings:
    """Words for one thing, the likeliest first."""

    def __init__(self, words: str) -> None:
        self.words = words
        ranks = self._ranks = {word(one): rank for rank, one in enumerate(words.split())}
        self._among = lru_cache(maxsize=256)(
            lambda keys: sorted((key for key in keys if word(key) in ranks), key=lambda key: ranks[word(key)])
        )

    def __contains__(self, text: Any) -> bool:
        return word(text) in self._ranks

    def keys(self, fields: Any) -> list[str]:
        """An object's keys that are among these words, even if they hold nothing."""
        return self._among(tuple(fields)) if fields and isinstance(fields, dict) else []

    def key(self, fields: Any, *types: type) -> str | None:
        """The first that holds something, of one of these types if any are given."""
        for key in self.keys(fields):
            if fields[key] not in EMPTY and isinstance(fields[key], types or object):
                return key
        return None

    def get(self, fields: Any, *types: type) -> Any:
        return None if (key := self.key(fields, *types)) is None else fields[key]

    def take(self, fields: dict[str, Any], *types: type) -> Any:
        return None if (key := self.key(fields, *types)) is None else fields.pop(key)

    def stated(self, fields: Any) -> Any:
        """As `get`, where an empty value counts too."""
        return next((fields[key] for key in self.keys(fields) if fields[key] is not None), None)


def _meanings(**words: str) -> dict[str, str]:
    return {word(one): meaning for meaning, spelled in words.items() for one in spelled.split()}


# Keys of a message.
ROLE = Spellings("role")
SPEAKER = Spellings(
    "speaker speaker_name sender sender_name agent_name author_name from_agent source_agent sent_from"
    " send_from from agent role_name speaker_id sender_id agent_id sender_type agent_role"
)
#: These name a speaker in a conversation, but other things elsewhere.
ANY_SPEAKER = Spellings(
    f"{SPEAKER.words} author source actor participant player player_name player_id character name"
)
RECIPIENTS = Spellings(
    "to recipients recipient receivers receiver to_agent target_agent send_to recipient_name receiver_name"
    " recipient_id receiver_id target_id addressee"
)
TEXT = Spellings(
    "content parts contents content_blocks blocks text message value utterance msg body items"
    " message_text message_content public_text public_message speech"
)
TYPE = Spellings("type part_kind kind message_type event_type event step_type content_type block_type")
REASONING = Spellings("reasoning_content reasoning thinking thought thoughts private_thoughts")
CALLS = Spellings(
    "tool_calls tool_invocations function_calls tool_uses tool_requests tool_call function_call"
)
RESULTS = Spellings("tool_results tool_responses tool_outputs function_responses")

# Keys of a call or a result.
CALL = Spellings("function custom function_call tool_call tool_use tool_invocation tool_request tool")
RESULT = Spellings("function_response tool_result tool_response function_result tool_return tool_call_result")
TOOL = Spellings("tool_name tool function_name function api_name")
CALL_NAME = Spellings(f"name {TOOL.words} action method")
ANSWERED_ID = Spellings("call_id tool_call_id tool_use_id")
CALL_ID = Spellings(f"{ANSWERED_ID.words} id tool_id")
ARGUMENTS = Spellings(
    "arguments input args parameters params tool_input tool_args tool_arguments tool_params action_input"
    " function_args kwargs inputs param_dict"
)
OBSERVATION = Spellings("observation observations tool_output tool_result tool_response")
OUTPUT = Spellings(
    f"response result output {OBSERVATION.words} tool_return results outputs return_value aggregated_output"
    " result_text result_summary result_preview"
)
ERROR = Spellings("error error_text error_message exception")
STATUS = Spellings("status state outcome")
FAILED = Spellings("error failed failure output_error retried denied")

#: What a role, or the type of a message or block, says that it is.
MEANINGS = _meanings(
    user="user human user_message human_message user_prompt user_input request",
    assistant="assistant ai gpt chatgpt bot chatbot model llm gemini claude response assistant_message"
    " ai_message agent_message assistant_response agent_response llm_response model_response final_answer",
    system="system developer system_message system_prompt",
    reasoning="reasoning thinking thought think reasoning_message text_reasoning",
    call="tool_call tool_calls function_call tool_use tool_request tool_invocation server_tool_call"
    " invalid_tool_call builtin_tool_call dynamic_tool tool_call_message function_call_content"
    " tool_start tool_call_start tool_execution_start command_execution action",
    result="tool_result tool_results tool_response tool_return tool_output function_result function_response"
    " function_call_output tool_call_response tool_call_result server_tool_call_response builtin_tool_return"
    " tool_return_message function_result_content tool_end tool_call_end tool_call_output"
    " tool_execution_end tool_execution_complete action_result observation ipython",
    tool="tool function tool_message environment env",
)


def meaning(text: Any) -> str | None:
    return MEANINGS.get(word(text))


# Keys beside a conversation.
#: Rows that differ in one of these belong to different conversations.
CONVERSATION_ID = Spellings(
    "conversation_id conv_id dialogue_id dialog_id chat_id episode_id episode session_id"
)
#: Records that share one are turns of a conversation. It stays in the metadata, even if it is the own id.
TURN_OF = Spellings("conversation_id conv_id thread_id session_id")
THREAD = Spellings("conversation_id thread_id")
STARTED = Spellings("started start_time started_at timestamp created_at created time")
TASK_ID = Spellings(
    "task_id instance_id problem_id question_id query_id example_id sample_id test_id task_name"
)
OWN_ID = Spellings(f"id trace_id trajectory_id traj_id {CONVERSATION_ID.words} thread_id run_id uuid")
REPEAT = Spellings("repeat trial trial_id trial_index sample_index attempt rollout_index epoch")
OUTCOME = Spellings(
    "success is_success resolved is_resolved solved is_solved passed correct is_correct"
    " task_success successful win won"
)
