"""A stock error in each language, as its runtime prints it: library frames on top, and the project's below.

`FUNCTION` is the project's innermost function, in the file `audio/volume.*`, and `LINE` is its line.
"""

# ruff: noqa: E501

TRACES = {
    "python": """Traceback (most recent call last):
  File "/home/u/app/cli/main.py", line 9, in <module>
    run()
  File "/home/u/app/cli/main.py", line 5, in run
    FUNCTION(text)
  File "/home/u/app/audio/volume.py", line LINE, in FUNCTION
    return json.loads(text)
           ^^^^^^^^^^^^^^^^
  File "/usr/lib/python3.11/json/__init__.py", line 346, in loads
    return _default_decoder.decode(s)
  File "/usr/lib/python3.11/json/decoder.py", line 337, in decode
    obj, end = self.raw_decode(s, idx=_w(s, 0).end())
  File "/usr/lib/python3.11/json/decoder.py", line 355, in raw_decode
    raise JSONDecodeError("Expecting value", s, err.value) from None
json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)""",
    "java": """Exception in thread "main" java.lang.RuntimeException: could not start
\tat com.acme.cli.Main.start(Main.java:20)
Caused by: com.google.gson.JsonSyntaxException: Expected BEGIN_OBJECT but was STRING at line 1
\tat com.google.gson.stream.JsonReader.beginObject(JsonReader.java:386)
\tat com.google.gson.Gson.fromJson(Gson.java:963)
\tat com.google.gson.Gson.fromJson(Gson.java:928)
\tat java.base/java.util.Optional.map(Optional.java:260)
\tat app//com.acme.audio.volume.FUNCTION(volume.java:LINE) ~[app.jar:1.2]
\tat com.acme.cli.Main.run(Main.java:5)
\t... 1 more""",
    "kotlin": """FATAL EXCEPTION: main
Process: com.acme.app, PID: 4LINE
java.lang.NullPointerException: Attempt to invoke virtual method 'int java.lang.String.length()' on a null object reference
\tat com.acme.audio.volume.FUNCTION$lambda$LINE(volume.kt:LINE)
\tat com.acme.cli.Main.run(Main.kt:5)
\tat android.os.Handler.handleCallback(Handler.java:942)
\tat java.lang.reflect.Method.invoke(Native Method)""",
    "node": """SyntaxError: Unexpected end of JSON input
    at JSON.parse (<anonymous>)
    at parse (/app/node_modules/x/lib/index.js:1:30)
    at Array.map (<anonymous>)
    at async Mixer.FUNCTION (C:\\Program Files (x86)\\app\\audio\\volume.js:LINE:7)
    at /app/cli/main.js:1:75
    at Module._compile (node:internal/modules/cjs/loader:1256:14)""",
    "go": """panic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x4LINE]

goroutine LINE [running]:
panic({0x4a0e20?, 0x52f5d0?})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
encoding/json.(*decodeState).value(0xc000012, {0x0, 0x0})
\t/usr/local/go/src/encoding/json/decode.go:374 +0x3e
github.com/acme/widgets/audio.(*Mixer).FUNCTION(0x0, {0xc0000LINE, 0x3})
\t/home/u/widgets/audio/volume.go:LINE +0x1d
github.com/spf13/cobra.(*Command).Execute(...)
\t/home/u/go/pkg/mod/github.com/spf13/cobra@v1.8.0/command.go:1039
main.main()
\t/home/u/widgets/cli/main.go:5 +0x25""",
    "rust": """thread 'main' (2LINE) panicked at audio/volume.rs:LINE:28:
called `Option::unwrap()` on a `None` value
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1:     0x55ffe61ab19a - core[c1f1a4ba060b9bfa]::panicking::panic_fmt
   2: <core::option::Option<T> as core::ops::Try>::branch
   3: widgets::audio::FUNCTION::h60a4d01122ac4cLINE
             at ./audio/volume.rs:LINE:28
   4: widgets::main
             at ./cli/main.rs:1:48""",
    "dotnet": """Unhandled exception. System.NullReferenceException: Object reference not set to an instance of an object.
   at Newtonsoft.Json.JsonConvert.DeserializeObject[T](String value)
   at System.Linq.Enumerable.ToList[TSource](IEnumerable`1 source)
   at Acme.Audio.Mixer.FUNCTION(String text, Int32 level) in C:\\My Code\\audio\\volume.cs:line LINE
--- End of stack trace from previous location ---
   at Acme.Program.Main(String[] args) in C:\\My Code\\cli\\main.cs:line 5""",
    "dotnet in German": """System.NullReferenceException: Der Objektverweis wurde nicht auf eine Objektinstanz festgelegt.
   bei Acme.Audio.Mixer.FUNCTION(String text, Int32 level) in D:\\a\\audio\\volume.cs:Zeile LINE.
   bei Acme.Program.Main(String[] args)""",
    "dotnet in Japanese": """System.NullReferenceException: オブジェクト参照がオブジェクト インスタンスに設定されていません。
   場所 Acme.Audio.Mixer.FUNCTION(String text) 場所 D:\\a\\audio\\volume.cs:行 LINE
   場所 Acme.Program.Main(String[] args)""",
    "ruby": """/usr/lib/ruby/3.1.0/json/common.rb:216:in `parse': unexpected token at '' (JSON::ParserError)
\tfrom /var/lib/gems/3.1.0/gems/multi_json-1.15.0/lib/multi_json.rb:122:in `load'
\tfrom /app/audio/volume.rb:LINE:in `block in FUNCTION'
\tfrom /app/cli/main.rb:5:in `<main>'""",
    "php": """PHP Fatal error:  Uncaught JsonException: Syntax error in /app/vendor/x/json/src/Json.php:12
Stack trace:
#0 /app/vendor/x/json/src/Json.php(12): json_decode('', true)
#1 /app/audio/volume.php(LINE): X\\Json::decode('')
#2 /app/cli/main.php(5): Acme\\Mixer->FUNCTION(Object(Acme\\Track))
#3 {main}""",
    "gdb": """Program received signal SIGSEGV, Segmentation fault.
#0  __strlen_avx2 () at ../sysdeps/x86_64/multiarch/strlen-avx2.S:76
#1  0x00007f2cccb9c131 in json_loads () from /lib/x86_64-linux-gnu/libjansson.so.4
#2  0x00005555555551LINE in audio::(anonymous namespace)::Mixer<int>::FUNCTION (this=0x0, p=0xLINE)
    at audio/volume.cpp:LINE
#3  0x00005555555551d8 in main (c=2, v=0x7fffffffe678) at cli/main.cpp:3""",
    "sanitizer": """==2LINE==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020LINE at pc 0x7ff7 bp 0x7ffc sp 0x7ffc
READ of size 2 at 0x602000000010 thread T0
    #0 0x7ff74a44a730 in __interceptor_strlen ../../src/libsanitizer/sanitizer_common/interceptors.inc:389
    #1 0x560ae6af91c0 in FUNCTION /tmp/audio/volume.c:LINE
    #2 0x560ae6af9239 in main /tmp/cli/main.c:3
    #3 0x7ff74a245249 in __libc_start_call_main ../sysdeps/nptl/libc_start_call_main.h:58
    #4 0x560ae6af90e0 in _start (/tmp/a+0x10e0)""",
}
LOG_PREFIXES = [
    "",
    "03-14 10:22:01.123  4321  4321 E AndroidRuntime: ",
    "E/AndroidRuntime( 4321): ",
    "2024-03-14T10:22:01.1234567Z ",
    "web-1  | ",
    "Mar 14 10:22:01 host widgets[812]: ",
    "[10:22:01] [Server thread/ERROR]: ",
    "> ",
]


def trace(language, function="load", line=41, prefix=""):
    text = TRACES[language].replace("FUNCTION", function).replace("LINE", str(line))
    return "\n".join(prefix + each for each in text.splitlines())
