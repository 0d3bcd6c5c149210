// Checks an assembly's PDB with .NET's own reader. Prints what in it must not depend on the code.
using System;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;
using System.Security.Cryptography;

static class Dump {
    static void Require(bool holds, string what) {
        if (!holds) throw new InvalidDataException(what);
    }

    static unsafe void Main(string[] args) {
        var pe = new PEReader(File.OpenRead(args[0]));
        Require(pe.TryOpenAssociatedPortablePdb(args[0], File.OpenRead, out var provider, out _), "no PDB");
        var pdb = provider.GetMetadataReader();

        var bytes = new ReadOnlySpan<byte>(pdb.MetadataPointer, pdb.MetadataLength).ToArray();
        Array.Clear(bytes, pdb.DebugMetadataHeader.IdStartOffset, 20);
        var entry = pe.ReadDebugDirectory().Single(it => it.Type == DebugDirectoryEntryType.PdbChecksum);
        Require(pe.ReadPdbChecksumDebugDirectoryData(entry).Checksum.SequenceEqual(SHA256.HashData(bytes)), "checksum");

        string Hex(BlobHandle blob) => Convert.ToHexString(SHA1.HashData(pdb.GetBlobBytes(blob)));
        string Records(EntityHandle parent) => string.Concat(
            pdb.GetCustomDebugInformation(parent).Select(pdb.GetCustomDebugInformation)
                .Select(it => $" {pdb.GetGuid(it.Kind)} {Hex(it.Value)}"));

        Console.WriteLine($"entry {pdb.DebugMetadataHeader.EntryPoint.GetHashCode()}{Records(EntityHandle.ModuleDefinition)}");
        foreach (var handle in pdb.Documents) {
            var document = pdb.GetDocument(handle);
            Console.WriteLine($"document {pdb.GetString(document.Name)} {Hex(document.Hash)}{Records(handle)}");
        }
        foreach (var import in pdb.ImportScopes.SelectMany(it => pdb.GetImportScope(it).GetImports())) {
            bool isType = import.Kind is ImportDefinitionKind.ImportType or ImportDefinitionKind.AliasType;
            var target = isType ? import.TargetType.GetHashCode().ToString() : Hex(import.TargetNamespace);
            Console.WriteLine($"import {import.Kind} {Hex(import.Alias)} {target}");
        }

        var metadata = pe.GetMetadataReader();
        foreach (var handle in metadata.MethodDefinitions) {
            var method = metadata.GetMethodDefinition(handle);
            var lines = pdb.GetMethodDebugInformation(handle);
            if (lines.SequencePointsBlob.IsNil) continue;

            var body = pe.GetMethodBody(method.RelativeVirtualAddress);
            int size = body.GetILBytes().Length;
            Require(lines.LocalSignature == body.LocalSignature, "signature of locals");
            Require(lines.GetSequencePoints().All(it => it.Offset < size), "offset of a line");
            int slots = body.LocalSignature.IsNil ? 0
                : metadata.GetBlobBytes(metadata.GetStandaloneSignature(body.LocalSignature).Signature)[1];
            var scopes = pdb.GetLocalScopes(handle).Select(pdb.GetLocalScope).ToList();
            Require(scopes.All(it => it.EndOffset <= size) && scopes.Take(1).All(it => it.Length == size), "scope");
            Require(scopes.SelectMany(it => it.GetLocalVariables()).All(it => pdb.GetLocalVariable(it).Index < slots), "slot");

            var constants = scopes.Take(1).SelectMany(it => it.GetLocalConstants()).Select(pdb.GetLocalConstant);
            Console.WriteLine($"method {metadata.GetString(method.Name)} {lines.GetStateMachineKickoffMethod().GetHashCode()} "
                + string.Join(" ", constants.Select(it => pdb.GetString(it.Name) + "=" + Hex(it.Signature))));
        }
    }
}
