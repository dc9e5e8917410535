// Command protogen derives proto/xospb from the xproto files: first xos.proto, then the Go code of every .proto file there.
// It also writes models/cells.gen.go. It runs in models/, by `go generate`, and needs no protoc.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/xosync/xosync/models/internal/xproto"
)

const protoDir = "../proto/xospb"

func main() {
	if err := generate(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "protogen:", err)
		os.Exit(1)
	}
}

func generate(ctx context.Context) error {
	var files []xproto.File
	for _, name := range []string{"core.xproto", "kubernetes.xproto"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files = append(files, xproto.File{Name: name, Text: string(text)})
	}
	models, err := xproto.Parse(files...)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(protoDir, "xos.proto"), protoText(models), 0o644); err != nil {
		return err
	}
	cells, err := cellsText(models)
	if err != nil {
		return err
	}
	if err := os.WriteFile("cells.gen.go", cells, 0o644); err != nil {
		return err
	}
	request, err := compile(ctx)
	if err != nil {
		return err
	}
	return errors.Join(runPlugin(ctx, "protoc-gen-go", request), runPlugin(ctx, "protoc-gen-go-grpc", withoutConvenienceMethods(request)))
}

// withoutConvenienceMethods leaves out a call that only Python clients make. It came after the interface
// DynamicloadClient was released, to which no method can be added.
func withoutConvenienceMethods(request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorRequest {
	request = proto.CloneOf(request)
	for _, file := range request.ProtoFile {
		for _, service := range file.Service {
			service.Method = slices.DeleteFunc(service.Method, func(m *descriptorpb.MethodDescriptorProto) bool {
				return m.GetName() == "GetConvenienceMethods"
			})
		}
	}
	return request
}

// compile returns the request that protoc would hand to a plugin.
func compile(ctx context.Context) (*pluginpb.CodeGeneratorRequest, error) {
	paths, err := filepath.Glob(filepath.Join(protoDir, "*.proto"))
	if err != nil {
		return nil, err
	}
	request := &pluginpb.CodeGeneratorRequest{Parameter: proto.String("paths=source_relative")}
	for _, path := range paths {
		request.FileToGenerate = append(request.FileToGenerate, filepath.Base(path))
	}
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{protoDir}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	compiled, err := compiler.Compile(ctx, request.FileToGenerate...)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	var addAfterImports func(protoreflect.FileDescriptor)
	addAfterImports = func(file protoreflect.FileDescriptor) {
		if seen[file.Path()] {
			return
		}
		seen[file.Path()] = true
		for i := range file.Imports().Len() {
			addAfterImports(file.Imports().Get(i))
		}
		descriptor := protodesc.ToFileDescriptorProto(file)
		if file.Path() == "xos.proto" {
			markOptional(descriptor)
		}
		request.ProtoFile = append(request.ProtoFile, descriptor)
	}
	for _, file := range compiled {
		addAfterImports(file)
	}
	return request, nil
}

// markOptional says that each oneof stands for its one field's presence. The wire and the oneofs' names stay XOS's,
// but the Go field is then a pointer, which is several times cheaper to encode, decode and copy than an interface.
func markOptional(file *descriptorpb.FileDescriptorProto) {
	for _, message := range file.MessageType {
		for _, field := range message.Field {
			if field.OneofIndex != nil {
				field.Proto3Optional = new(true)
			}
		}
	}
}

func runPlugin(ctx context.Context, tool string, request *pluginpb.CodeGeneratorRequest) error {
	input, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "tool", tool)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	var reply pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(out, &reply); err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	if reply.Error != nil {
		return fmt.Errorf("%s: %s", tool, reply.GetError())
	}
	for _, file := range reply.File {
		if err := os.WriteFile(filepath.Join(protoDir, file.GetName()), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
